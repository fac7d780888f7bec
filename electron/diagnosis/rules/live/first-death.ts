// Whether the exits of a job's ranks show a death, a stop on purpose, or too little to tell.
import type { Job, Rank, SeenExit, SeenExits } from '../../../../native-bridge/evidence/jobs';
import type { ExitReason } from '../../logs/exit-reason';

/** `error` is code 1, which Python also gives for Ctrl-C. `fault` is what no request to stop ends in. */
type Manner = 'finished' | 'interrupted' | 'terminated' | 'killed' | 'error' | 'fault' | 'unseen';

const MANNERS: Record<string, Manner> = {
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

const mannerOf = (exit: Rank['exit']): Manner =>
  exit ? (MANNERS[exit.signal ?? exit.code ?? ''] ?? 'fault') : 'unseen';

const isStop = (manner?: Manner) => manner === 'interrupted' || manner === 'terminated';

export interface Departures {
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

export function departuresOf(job: Job, exits: SeenExits, said?: ExitReason): Departures {
  const earlier = (a: Rank, b: Rank) => {
    const [one, other] = [exits.get(a.pid), exits.get(b.pid)];
    return one && other ? one.order - other.order : (a.exitedAt ?? 0) - (b.exitedAt ?? 0);
  };
  const failed = job.ranks.filter(({ exitedAt, exit }) => exitedAt !== undefined && exit?.code !== 0).sort(earlier);
  const [first, second] = failed;
  const seen = first && exits.get(first.pid);
  const launcher = exits.get(job.launcher.pid);
  const launcherFirst = !!launcher && !!seen && launcher.order < seen.order;
  const departures = { job, failed, ordered: !first || !second || earlier(first, second) < 0, seen, said };
  // A script that starts the ranks and leaves says nothing of how they end.
  return launcherFirst && launcher.exit?.code === 0
    ? { ...departures, launcherFirst: false }
    : { ...departures, launcher, launcherFirst };
}

/** Whether the first rank ended in a way that only a request to stop the whole job explains. */
export function leftOnRequest({ failed: [first], seen }: Departures): boolean {
  const manner = mannerOf(first?.exit);
  return manner === 'interrupted' || (manner === 'terminated' && !seen?.peerGotNoSigterm);
}

/** Whether anything shows that the operator has asked the job to stop. */
export const isStopping = (departures: Departures): boolean =>
  departures.said?.stopped === true || isStop(mannerOf(departures.launcher?.exit)) || leftOnRequest(departures);

/** Whether the first rank's end differs from its peers' in a way that stopping them all would not give. */
function diedAlone({ job, failed, ordered, seen, launcher, launcherFirst }: Departures): boolean {
  const [first, ...later] = failed;
  if (!first || !ordered || launcherFirst) return false;
  const own = mannerOf(first.exit);
  const ofLauncher = mannerOf(launcher?.exit);
  const peers = later.map(({ exit }) => mannerOf(exit));
  const differ = (ranks: Rank[]) => ranks.some(({ exit }) => exit && mannerOf(exit) !== own);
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

function wasStopped({ job, failed, launcher }: Departures): boolean {
  const manners = failed.map(({ exit }) => mannerOf(exit));
  const ofLauncher = mannerOf(launcher?.exit);
  if (manners.includes('fault')) return isStop(manners[0]);
  if (isStop(manners[0]) || isStop(ofLauncher) || manners.includes('interrupted')) return true;
  // A server that is asked to stop kills its ranks and exits with 0. vLLM also exits so when its only rank is killed.
  return ofLauncher === 'finished' && (manners[0] === 'unseen' || (manners[0] === 'killed' && job.ranks.length > 1));
}

export type Death = { rank: Rank; shownBy: 'exits' | 'log' } | 'none' | 'unclear';

/** For a job whose ranks have all exited. */
export function firstDeath(departures: Departures): Death {
  const { failed, said } = departures;
  const [first] = failed;
  if (said?.stopped) return 'none';
  if (first && diedAlone(departures)) return { rank: first, shownBy: 'exits' };
  if (said?.rank) return { rank: said.rank, shownBy: 'log' };
  return !said && (!first || wasStopped(departures)) ? 'none' : 'unclear';
}
