import type { Job, Rank } from '../../../../native-bridge/evidence/jobs';
import { livingRanks } from '../../../../native-bridge/evidence/living';
import { named, plural, sentence } from '../../../api/format';
import { type LiveEvidence, onRanks, type Warning } from './evidence';

/** The ranks of a job that is shutting down leave one after another, each within this time of the last. */
const SHUTDOWN_GAP_MS = 3000;
/** Ranks take their titles once their libraries have loaded, which can be slow, and not all in the same second. */
const START_UP_MS = 120_000;

export function describeExit({ rank, pid, exit, fds }: Rank): string {
  const how = exit?.signal ? `was killed by ${exit.signal}` : `exited${exit?.code ? ` with code ${exit.code}` : ''}`;
  const files = fds.open === null ? '' : `, last seen with ${fds.open} of ${fds.softLimit} files open`;
  return `rank ${rank} (pid ${pid}) ${how}${files}`;
}

/** A rank gone while its peers live. */
export function judgeExits(job: Job, { now, isRaised }: LiveEvidence): Warning[] {
  const id = `peer-died:${job.id}`;
  const living = livingRanks(job);
  const exited = job.ranks.filter((rank) => !living.includes(rank));
  const died = exited.filter(({ exit }) => exit?.code !== 0).sort((a, b) => (a.exitedAt ?? 0) - (b.exitedAt ?? 0));
  const settled = exited.every(({ exitedAt = now }) => now - exitedAt >= SHUTDOWN_GAP_MS);
  if (!living.length || !died.length || !(settled || isRaised(id))) return [];

  const who = sentence(
    named(
      'rank',
      died.map(({ rank }) => rank),
    ),
  );
  const warning: Warning = {
    ...onRanks(job, died),
    id,
    cause: 'peer-died',
    severity: 'error',
    confidence: died.some(({ exit }) => exit) ? 'confirmed' : 'likely',
    nextTest: died.some(({ exit }) => exit)
      ? undefined
      : 'Its last lines of output say whether it failed or had finished.',
    summary: `${who} exited, leaving ${plural(living.length, 'peer')} running.`,
    evidence: died.slice(0, 8).map(describeExit),
  };
  return [warning];
}

/** A rank that was gone before watching began, as when an operator first looks at a job that hangs. */
export function judgeAbsences(job: Job, { now }: LiveEvidence): Warning[] {
  const { size = 0, startedAt = now, ranks } = job;
  if (ranks.length >= size || now - startedAt < START_UP_MS || !livingRanks(job).length) return [];
  const present = named(
    'rank',
    ranks.map(({ rank }) => rank),
  );
  const warning: Warning = {
    ...onRanks(job, []),
    id: `peer-absent:${job.id}`,
    cause: 'peer-died',
    severity: 'warning',
    confidence: 'possible',
    summary: `Only ${ranks.length} of a job’s ${size} ranks can be found.`,
    evidence: [`launcher ${job.launcher.pid} asked for ${size}, and has only ${present}`],
    nextTest: 'The job’s output says whether the others failed, finished, or run on another host.',
  };
  return [warning];
}
