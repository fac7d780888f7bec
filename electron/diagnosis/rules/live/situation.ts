import type { Job, Rank } from '../../../../native-bridge/evidence/jobs';
import { namedTempDir, valueOf } from '../../../../native-bridge/evidence/values';
import type { Situation } from '../../suspicion';

/** A launcher's command line that would not start the job again: a title, a supervisor, or a shell with no script. */
const NO_START =
  /^(\S*::|-|(\S*\/)?((init|systemd|conmon|containerd-shim\S*|sshd\S*|tmux:?)( |$)|(ba|da|z|fi)?sh( -\S+)*$))/;

/** The values that fit a fix to a running job, and to the rank at fault if one is known. */
export function situationOf(job: Job, rank?: Rank): Situation {
  const typical = rank ?? job.ranks[0];
  const environment = valueOf(typical?.environment);
  const { softLimit: soft = null, hardLimit: hard = null } = typical?.fds ?? {};
  // The processes of an unknown program need not depend on one another.
  const needed = job.framework === 'other' && rank ? [rank] : job.ranks;
  const alive = [rank, ...needed].every((each) => each?.exitedAt === undefined);
  return {
    framework: job.framework,
    launch: job.launch,
    command: NO_START.test(job.launcher.command.join(' ')) ? undefined : job.launcher.command,
    // A command aimed at a rank of a job that has died would not help, and might reach another process.
    pid: alive ? rank?.pid : undefined,
    environment,
    limits: soft === null || hard === null ? undefined : { soft, hard },
    tempDir: environment && namedTempDir(environment),
  };
}
