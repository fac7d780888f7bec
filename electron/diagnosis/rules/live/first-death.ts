// Whether the exits of a job's ranks show a death, a stop on purpose, or too little to tell.
import type { Job, Rank, SeenExit, SeenExits } from '../../../../native-bridge/evidence/jobs';
import type { ExitReason } from '../../logs/blame';

/** `error` is code 1, which Python also gives for Ctrl-C. `fault` is an exit that a request to stop never causes. */
type ExitKind = 'finished' | 'interrupted' | 'terminated' | 'killed' | 'error' | 'fault' | 'unseen';

const EXIT_KINDS: Record<string, ExitKind> = {
  0: 'finished',
  1: 'error',
  SIGINT: 'interrupted',
  130: 'interrupted',
  SIGHUP: 'interrupted',
  129: 'interrupted',
  SIGTERM: 'terminated',
  143: 'terminated',
  SIGKILL: 'killed',
  137: 'killed',
};

const kindOf = (exit: Rank['exit']): ExitKind =>
  exit ? (EXIT_KINDS[exit.signal ?? exit.code ?? ''] ?? 'fault') : 'unseen';

const isStop = (kind?: ExitKind) => kind === 'interrupted' || kind === 'terminated';

export interface JobExits {
  job: Job;
  /** The ranks that have exited and are not known to have finished, the earliest first. */
  failed: Rank[];
  /** Whether the first of them is known to have exited before the second. */
  ordered: boolean;
  /** What was seen as the first of them exited. */
  seen?: SeenExit;
  launcher?: SeenExit;
  launcherFirst: boolean;
  said?: ExitReason;
}

export function jobExitsOf(job: Job, exits: SeenExits, said?: ExitReason): JobExits {
  const earlier = (a: Rank, b: Rank) => {
    const [one, other] = [exits.get(a.pid), exits.get(b.pid)];
    return one && other ? one.order - other.order : (a.exitedAt ?? 0) - (b.exitedAt ?? 0);
  };
  const failed = job.ranks.filter(({ exitedAt, exit }) => exitedAt !== undefined && exit?.code !== 0).sort(earlier);
  const [first, second] = failed;
  const seen = first && exits.get(first.pid);
  const launcher = exits.get(job.launcher.pid);
  const launcherFirst = !!launcher && !!seen && launcher.order < seen.order;
  const jobExits = { job, failed, ordered: !first || !second || earlier(first, second) < 0, seen, said };
  // A script that starts the ranks and leaves says nothing of how they end.
  return launcherFirst && launcher.exit?.code === 0
    ? { ...jobExits, launcherFirst: false }
    : { ...jobExits, launcher, launcherFirst };
}

/** Whether the first rank ended in a way that only a request to stop the whole job explains. */
export function leftOnRequest({ failed: [first], seen }: JobExits): boolean {
  const kind = kindOf(first?.exit);
  return kind === 'interrupted' || (kind === 'terminated' && !seen?.peerGotNoSigterm);
}

/** Whether anything shows that the operator has asked the job to stop. */
export const isStopping = (jobExits: JobExits): boolean =>
  jobExits.said?.stopped === true || isStop(kindOf(jobExits.launcher?.exit)) || leftOnRequest(jobExits);

/** Whether the first rank exited differently from its peers, in a way that stopping the whole job does not explain. */
function diedAlone({ job, failed, ordered, seen, launcher, launcherFirst }: JobExits): boolean {
  const [first, ...later] = failed;
  if (!first || !ordered || launcherFirst) return false;
  const own = kindOf(first.exit);
  const ofLauncher = kindOf(launcher?.exit);
  const peers = later.map(({ exit }) => kindOf(exit));
  const differ = (ranks: Rank[]) => ranks.some(({ exit }) => exit && kindOf(exit) !== own);
  const launcherFailed = ['error', 'fault', 'killed'].includes(ofLauncher);
  switch (own) {
    case 'fault':
      return !isStop(ofLauncher) || seen?.peerGotNoSigterm === true;
    case 'error': {
      // On Ctrl-C sglang's ranks exit with code 1 or are killed, and sglang itself exits with 0.
      const likeCtrlC = job.framework === 'sglang' && ofLauncher === 'finished' && !peers.includes('terminated');
      return differ(job.ranks) && !peers.includes('interrupted') && !isStop(ofLauncher) && !likeCtrlC;
    }
    case 'killed':
      return differ(later) || (seen?.outlived === true && !isStop(ofLauncher));
    case 'terminated':
      return seen?.peerGotNoSigterm === true && launcherFailed;
    case 'unseen':
      return (
        seen?.peerGotNoSigterm === true &&
        (peers.includes('terminated') || peers.includes('killed')) &&
        !peers.includes('interrupted') &&
        !isStop(ofLauncher) &&
        ofLauncher !== 'finished'
      );
    default:
      return false;
  }
}

function wasStopped({ job, failed, launcher }: JobExits): boolean {
  const kinds = failed.map(({ exit }) => kindOf(exit));
  const ofLauncher = kindOf(launcher?.exit);
  if (kinds.includes('fault')) return isStop(kinds[0]);
  if (isStop(kinds[0]) || isStop(ofLauncher) || kinds.includes('interrupted')) return true;
  // A server that is asked to stop kills its ranks and exits with 0. vLLM also exits so when its only rank is killed.
  return ofLauncher === 'finished' && (kinds[0] === 'unseen' || (kinds[0] === 'killed' && job.ranks.length > 1));
}

export type Death = { rank: Rank; shownBy: 'exits' | 'log' } | 'none' | 'unclear';

/** For a job whose ranks have all exited. */
export function firstDeath(jobExits: JobExits): Death {
  const { failed, said } = jobExits;
  const [first] = failed;
  if (said?.stopped) return 'none';
  if (first && diedAlone(jobExits)) return { rank: first, shownBy: 'exits' };
  if (said?.rank) return { rank: said.rank, shownBy: 'log' };
  return !said && (!first || wasStopped(jobExits)) ? 'none' : 'unclear';
}
