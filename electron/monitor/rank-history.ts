import type { Job, Rank } from '../../native-bridge/evidence/jobs';
import { valueOf } from '../../native-bridge/evidence/values';
import { readBuildOfProcess } from '../../native-bridge/probes/builds/build';
import type { Finding } from '../api/finding';

/** sglang reports a lost fd at most two minutes late. A count from before that says nothing of a new error. */
const PEAK_KEPT_MS = 150_000;

interface RankRecord {
  peak: Rank['fds'];
  peakAt: number;
  fingerprint?: string;
  version?: string;
}

const fullness = ({ open, softLimit }: Rank['fds']) => (open ?? 0) / (softLimit ?? Infinity);

function sglangOf({ framework }: Job, { pid }: Rank): Pick<RankRecord, 'fingerprint' | 'version'> {
  const build = framework === 'sglang' ? valueOf(readBuildOfProcess(pid)) : undefined;
  return { fingerprint: valueOf(build?.module)?.fingerprint, version: build?.version };
}

/** Keeps each rank's peak fd count and its build: when its error is read, it may have closed its fds or exited. */
export class RankHistory {
  private byPid = new Map<number, RankRecord>();
  private seen: Job[] = [];

  /** `hold` keeps old peaks too, because a finding depends on one. */
  record(jobs: Job[], now: number, hold = false): void {
    const next = new Map<number, RankRecord>();
    for (const job of jobs) {
      for (const rank of job.ranks) {
        const latest = { peak: rank.fds, peakAt: now };
        const known = this.byPid.get(rank.pid) ?? { ...latest, ...sglangOf(job, rank) };
        const lapsed = !hold && now - known.peakAt > PEAK_KEPT_MS;
        next.set(rank.pid, lapsed || fullness(rank.fds) >= fullness(known.peak) ? { ...known, ...latest } : known);
      }
    }
    this.byPid = next;
    this.seen = jobs;
  }

  /** The jobs last recorded, with each rank's recent peak in place of its fd count. */
  get jobs(): Job[] {
    return this.seen.map((job) => ({
      ...job,
      ranks: job.ranks.map((rank) => ({ ...rank, fds: this.byPid.get(rank.pid)?.peak ?? rank.fds })),
    }));
  }

  readonly softwareOf = (pid: number) => {
    const version = this.byPid.get(pid)?.version;
    return version ? { versions: { sglang: version } } : undefined;
  };

  /** Adds every rank's fingerprint: the sender at fault is seldom the rank that reports the error. */
  withFingerprints<T extends Pick<Finding, 'job' | 'fingerprints'>>(error: T): T {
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
