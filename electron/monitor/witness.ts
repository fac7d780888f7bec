import type { Job } from '../../native-bridge/evidence/jobs';
import { valueOf } from '../../native-bridge/evidence/values';
import { readBuildOfProcess } from '../../native-bridge/probes/builds/build';
import type { Finding } from '../api/finding';

interface Testimony {
  mostFds: number | null;
  fingerprint: string | undefined;
}

/** Keeps what a log's error will need of each rank, since by the time it is read the rank may have let go or died. */
export class Witness {
  private byPid = new Map<number, Testimony>();
  private seen: Job[] = [];

  note(jobs: Job[]): void {
    const next = new Map<number, Testimony>();
    for (const { framework, ranks } of jobs) {
      for (const { pid, fds } of ranks) {
        const build = () => (framework === 'sglang' ? valueOf(readBuildOfProcess(pid)) : undefined);
        const known = this.byPid.get(pid) ?? { mostFds: null, fingerprint: valueOf(build()?.module)?.fingerprint };
        next.set(pid, { ...known, mostFds: (fds.open ?? 0) > (known.mostFds ?? 0) ? fds.open : known.mostFds });
      }
    }
    this.byPid = next;
    this.seen = jobs;
  }

  /** The jobs last noted, each rank with the most fds that it was seen to hold. */
  get jobs(): Job[] {
    return this.seen.map((job) => ({
      ...job,
      ranks: job.ranks.map((rank) => ({
        ...rank,
        fds: { ...rank.fds, open: this.byPid.get(rank.pid)?.mostFds ?? rank.fds.open },
      })),
    }));
  }

  /** Adds every rank's fingerprint: the sender at fault is seldom the rank that complains. */
  sign<T extends Pick<Finding, 'job' | 'fingerprints'>>(error: T): T {
    const fingerprints = this.seen
      .filter(({ id }) => id === (error.job ?? id))
      .flatMap(({ ranks }) => ranks)
      .flatMap(({ rank, pid }) => {
        const fingerprint = this.byPid.get(pid)?.fingerprint;
        return fingerprint ? [{ rank, fingerprint }] : [];
      });
    return fingerprints.length ? { ...error, fingerprints } : error;
  }
}
