// Finds a job again: itself, or the same command started once more.
import type { Job } from '../../../native-bridge/evidence/jobs';
import { isLiving } from '../../../native-bridge/evidence/values';
import { jobIdOf, type SeenFinding } from './seen';

/** An exit is noticed up to a sample after it happened, and a start time is exact only to a second. */
const NOTICE_MS = 2000;

/** The program with its leading arguments, then each flag with its values. */
const partsOf = ({ launcher }: Job) => launcher.command.join(' ').split(/ (?=--)/);

/** A fix often adds a flag or drops one. A changed value, such as the model or the script, makes another job. */
function sameCommand(one: Job, other: Job): boolean {
  const [[program, ...flags], [otherProgram, ...otherFlags]] = [partsOf(one), partsOf(other)];
  const within = (some: string[], all: string[]) => some.every((flag) => all.includes(flag));
  return Boolean(program) && program === otherProgram && (within(flags, otherFlags) || within(otherFlags, flags));
}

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
  const since = failedAt(seen) - NOTICE_MS;
  return running
    .filter(({ id, startedAt = 0 }) => !seen.otherJobs?.includes(id) && startedAt > since)
    .filter((job) => job.framework === before.framework && sameCommand(job, before))
    .sort((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0))[0];
}
