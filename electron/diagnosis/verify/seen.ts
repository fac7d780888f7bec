// What Verify knows of past findings, and of the jobs that they were about.
import type { Job } from '../../../native-bridge/evidence/jobs';
import { isLiving } from '../../../native-bridge/evidence/values';
import type { Verification } from '../../api/app';
import type { CauseId } from '../../api/cause-ids';
import type { Finding } from '../../api/finding';
import type { Run } from '../../api/history';
import { isRestartOf } from '../restarts';

export interface HostIdentity {
  bootId?: string;
  hostname?: string;
}

/** A finding, with the run that showed it. */
export interface SeenFinding {
  finding: Finding;
  run: Run;
  /** For the monitor and a followed log, when the finding was last shown. Otherwise the time of the run. */
  lastAt: number;
  /** The job that it was about, as that job was then. */
  job?: Job;
  /** The jobs that ran at the same time as that one. None of them is its restart, even with the same command. */
  otherJobs?: string[];
  /** This engine saw it, during this demo or none; or it was read from history. */
  source: { demo: string | null } | { stored: HostIdentity };
}

export type Judgement = Omit<Verification, 'run'>;

export const mended = (summary: string): Judgement => ({ state: 'mended', summary });
export const stillThere = (summary: string): Judgement => ({ state: 'still-there', summary });
/** The summary says why, and then what would tell. */
export const couldNotTell = (summary: string): Judgement => ({ state: 'unknown', summary });

export const jobIdOf = ({ finding, job }: SeenFinding): string | undefined => finding.job ?? job?.id;

/** A test cannot always tell a cause from its alternatives, so there an error counts for them too. */
export const showsCause = (finding: Finding, cause: CauseId, ofTest: boolean): boolean =>
  finding.cause === cause || (ofTest && finding.severity === 'error' && finding.alternatives.includes(cause));

/** A log's own times may be of another zone, or of an earlier run. */
export function failedAt({ run, finding, job }: SeenFinding): number {
  const exits = job?.ranks.flatMap(({ exitedAt }) => exitedAt ?? []) ?? [];
  return Math.min(run.kind === 'status' ? (finding.at ?? run.at) : run.at, ...exits);
}

/** The job that a finding was about if it still runs, or else its newest restart. */
export function runningJobOf(seen: SeenFinding, jobs: Job[]): Job | undefined {
  const running = jobs.filter(isLiving);
  const same = running.find(({ id }) => id === jobIdOf(seen));
  const { job: before } = seen;
  if (same || !before) return same;
  return running
    .filter((job) => !seen.otherJobs?.includes(job.id) && isRestartOf(before, job, failedAt(seen)))
    .sort((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0))[0];
}
