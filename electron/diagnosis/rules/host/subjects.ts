// Some settings differ from process to process. They are judged for the operator's shell, and for each live job.
import type { Transport } from '../../../../native-bridge/evidence/exchange';
import type { ProcessSettings } from '../../../../native-bridge/evidence/host';
import type { Job, Rank } from '../../../../native-bridge/evidence/jobs';
import type { Unread } from '../../../../native-bridge/evidence/reading';
import type { Severity } from '../../../api/finding';
import type { Suspicion } from '../../suspicion';
import { situationOf } from '../live/situation';
import { type CheckResult, type Facts, found, unknown } from './rule';

export type Member = ProcessSettings & { rank?: Rank };

export interface Subject {
  /** "this shell", "the sglang job (pid 41)". */
  name: string;
  job?: Job;
  /** The job's live ranks, or the shell alone. */
  members: [Member, ...Member[]];
}

export function subjectsOf({ host, jobs }: Facts): Subject[] {
  const running = jobs.flatMap((job): Subject[] => {
    const [first, ...others] = job.ranks.flatMap((rank) => {
      const settings = host.ranks[rank.pid];
      return settings ? [{ ...settings, rank }] : [];
    });
    const name = `the ${job.framework === 'other' ? 'GPU' : job.framework} job (pid ${job.launcher.pid})`;
    return first ? [{ name, job, members: [first, ...others] }] : [];
  });
  return [{ name: 'this shell', members: [host.shell] }, ...running];
}

/** Judges the shell and each job, and reports the problems if there are any. `judge` skips one with undefined. */
export function eachSubject(facts: Facts, judge: (subject: Subject) => CheckResult | undefined): CheckResult {
  const results = subjectsOf(facts).flatMap((subject) => judge(subject) ?? []);
  const notable = results.filter(({ state, suspicions }) => state === 'unknown' || suspicions?.length);
  return {
    detail: [...new Set((notable.length ? notable : results).map(({ detail }) => detail))].join(' '),
    suspicions: results.flatMap(({ suspicions = [] }) => suspicions),
    state: results.some(({ state }) => state === 'unknown') ? 'unknown' : undefined,
  };
}

/** Ties a suspicion to its job and to the ranks at fault, with their real values for the fixes. */
export function about({ job }: Subject, members: Member[], suspicion: Suspicion): Suspicion {
  if (!job) return suspicion;
  const ranks = members.flatMap(({ rank }) => rank?.rank ?? []);
  return {
    ...suspicion,
    job: job.id,
    ranks,
    atFault: ranks,
    situation: { ...situationOf(job, members[0]?.rank), ...members[0]?.software, ...suspicion.situation },
  };
}

export const foundIn = (subject: Subject, members: Member[], suspicion: Suspicion): CheckResult =>
  found(about(subject, members, suspicion));

export const unreadable = (what: string, { name, job }: Subject, { state, reason }: Unread): CheckResult =>
  unknown(
    state === 'denied' && job
      ? `only root or its own user can read ${what} of ${name}`
      : `${what} of ${name}: ${reason}`,
  );

export const memberName = ({ rank }: Member): string => (rank ? `rank ${rank.rank} (pid ${rank.pid})` : 'this shell');

/** A lone process shares memory with no one. */
export const isParallelJob = ({ job, members }: Subject): boolean => job !== undefined && members.length > 1;

/**
 * The severity of a missing transport. A stock workstation lacks several, so for the shell it is only information,
 * and a job that uses another transport gets no finding.
 */
export function severityIfMissing({ job }: Subject, transport: Transport): Severity | undefined {
  if (!job) return 'info';
  if (job.transport?.value !== transport) return undefined;
  return job.transport.basis === 'observed' ? 'error' : 'warning';
}
