import type { Job, Rank } from '../../../../native-bridge/evidence/jobs';
import { namedTempDir } from '../../../../native-bridge/evidence/temp-dir';
import { valueOf } from '../../../../native-bridge/evidence/values';
import type { Situation } from '../../suspicion';

/** The values that fit a fix to a running job, and to the rank at fault if one is known. */
export function situationOf(job: Job, rank?: Rank): Situation {
  const typical = rank ?? job.ranks[0];
  const environment = valueOf(typical?.environment);
  const { softLimit: soft = null, hardLimit: hard = null } = typical?.fds ?? {};
  return {
    framework: job.framework,
    launch: job.launch,
    command: job.launcher.command,
    // A command aimed at an exited rank's pid would fail, or reach a stranger.
    pid: rank?.exitedAt === undefined ? rank?.pid : undefined,
    environment,
    limits: soft === null || hard === null ? undefined : { soft, hard },
    tempDir: environment && namedTempDir(environment),
  };
}
