// What Verify knows of past findings: the jobs that they were about, and the checks that they are failures of.
import type { Job } from '../../../native-bridge/evidence/jobs';
import { isLiving } from '../../../native-bridge/evidence/values';
import type { Verification } from '../../api/app';
import type { CauseId } from '../../api/cause-ids';
import type { DoctorResult, MatrixCell } from '../../api/doctor';
import type { ExchangeRequest } from '../../api/exchange-request';
import type { Check, Finding } from '../../api/finding';
import type { Run } from '../../api/history';
import { isRestartOf } from '../restarts';
import { cellsShowing } from '../rules/pairs/judge-pairs';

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

/** Equal for two checks that do the same, in whatever order their fields were written. */
export const keyOf = (check: Check | ExchangeRequest | undefined): string =>
  JSON.stringify(check ?? null, (_name, value: unknown) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
      : value,
  );

export const failedCells = (cause: CauseId, run: DoctorResult, gpus?: number[]): MatrixCell[] =>
  cellsShowing(cause, run.matrix, run).filter(({ from, to }) => !gpus || (gpus.includes(from) && gpus.includes(to)));

export function isFailureOf({ finding, run }: SeenFinding, cause: CauseId, check: Check): boolean {
  const sameCause = finding.cause === cause;
  switch (check.kind) {
    case 'exchange':
      return (
        run.kind === 'exchange' &&
        !run.request.fault &&
        keyOf(run.request) === keyOf(check.request) &&
        showsCause(finding, cause, true)
      );
    case 'pairs':
      return (
        run.kind === 'doctor' && showsCause(finding, cause, true) && failedCells(cause, run, check.gpus).length > 0
      );
    case 'builds': {
      if (run.kind !== 'builds' || !showsCause(finding, cause, true)) return false;
      const { pythons = [] } = check;
      const theirs = finding.verify?.kind === 'builds' ? (finding.verify.pythons ?? []) : [];
      return pythons.length ? theirs.length > 0 && theirs.every((one) => pythons.includes(one)) : !theirs.length;
    }
    case 'host':
      return run.kind === 'doctor' && sameCause && finding.verify?.kind === 'host';
    case 'live':
      // A log's `fd-limit` has this check only where its rank was then seen at the limit.
      return sameCause && finding.verify?.kind === 'live' && (run.kind !== 'explain' || cause === 'fd-limit');
  }
}
