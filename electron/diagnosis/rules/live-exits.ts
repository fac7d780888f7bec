import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { plural } from '../../api/format';
import { type LiveEvidence, livingRanks, onRanks, type Warning } from './live-evidence';
import { named, sentence } from './naming';

/** The ranks of a job that is shutting down leave one after another, each within this time of the last. */
const SHUTDOWN_GAP_MS = 3000;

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
    summary: `${who} exited, leaving ${plural(living.length, 'peer')} running.`,
    evidence: died.slice(0, 8).map(describeExit),
  };
  return [warning];
}
