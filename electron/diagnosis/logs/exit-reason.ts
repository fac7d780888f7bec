// What a job's log says of why the job ended, which the monitor compares with the exits that it saw.
import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { rankThatDied } from './blame';
import type { ClassifiedLine } from './classify';
import { isDeath } from './line-kinds';
import { rankOf } from './local-evidence';
import type { ParsedLogs } from './parsed-logs';

export interface ExitReason {
  line: string;
  /** The operator asked it to stop. */
  stopped?: boolean;
  /** The rank that failed first, where the log names one. */
  rank?: Rank;
}

export function readExitReason(classified: ClassifiedLine[], { facts }: ParsedLogs, job: Job): ExitReason | undefined {
  const failures = classified.filter(
    (line) => !line.ignorable && (line.fatal || line.raised) && line.role !== 'context' && line.role !== 'harmless',
  );
  const [first] = failures;
  if (!first) {
    const stop = classified.find(({ entry }) => entry.kind === 'stop' && !entry.signature.role);
    return stop && { line: stop.text, stopped: true };
  }
  for (const line of failures) {
    const { shows } = line.entry.signature;
    if (shows === 'lost-peer' || shows === 'wait') continue;
    const { source } = line.first;
    const pid = line.groups.pid === undefined ? undefined : Number(line.groups.pid);
    const writer =
      isDeath(line) && (pid ?? line.peers[0]) !== undefined
        ? { source, pid, rank: rankThatDied(line, facts) }
        : line.first;
    const rank = writer.rank === undefined && writer.pid === undefined ? undefined : rankOf(writer, job);
    if (rank) return { line: line.text, rank };
  }
  return { line: first.text };
}
