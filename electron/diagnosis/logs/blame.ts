// Which rank failed, apart from the ranks that only reported it.
import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { causeOf } from '../registry';
import type { ClassifiedLine } from './classify';
import type { LogFacts } from './facts';
import { numberFrom } from './line';
import { rankOf } from './local-evidence';
import { isDeath, isDeathBySignal, shows, type MatchedLine } from './matched-lines';

/** The rank that a launcher says has ended. */
const rankThatDied = ({ groups, peers }: MatchedLine, facts: LogFacts) =>
  facts.rankOf({ pid: numberFrom(groups.pid) }) ?? peers[0];

/** A rank that a signal ended comes before those that then exited with an error. */
function firstToDie(all: ClassifiedLine[], facts: LogFacts): number[] {
  const deaths = all.filter((each) => isDeath(each) && !each.ignorable);
  const bySignal = deaths.filter(isDeathBySignal);
  const named = (some: ClassifiedLine[]) => some.map((each) => rankThatDied(each, facts) ?? facts.rankOf(each.first));
  const rank = [...named(bySignal), facts.rankOf({ pid: facts.firstFailedPid }), ...named(deaths)].find(
    (each) => each !== undefined,
  );
  return rank === undefined ? [] : [rank];
}

/** `lines` are those of one finding, and `main` is the one that its summary is made from. */
export function atFault(
  main: ClassifiedLine,
  lines: ClassifiedLine[],
  all: ClassifiedLine[],
  facts: LogFacts,
): number[] {
  if (!main.cause) return [];
  const { blames } = causeOf(main.cause);
  const own = lines.filter(({ entry }) => entry.cause === main.cause || entry === main.entry);
  if (blames === 'peer') {
    const named = [...new Set(lines.filter((each) => !isDeath(each)).flatMap(({ peers }) => peers))];
    return named.length || main.cause !== 'peer-died' || !all.some(isDeathBySignal) ? named : firstToDie(all, facts);
  }
  if (blames !== 'reporter') return [];

  if (isDeath(main)) return firstToDie(all, facts);
  if (shows(main) === 'lost-peer') return [];
  const writers = facts.ranksOf(own.flatMap((each) => each.writers));
  return writers.length || main.ignorable ? writers : firstToDie(all, facts);
}

/** What a job's log says of why the job ended, which the monitor compares with the exits that it saw. */
export interface ExitReason {
  line: string;
  /** The operator asked it to stop. */
  stopped?: boolean;
  /** The rank that failed first, where the log names one. */
  rank?: Rank;
}

export function readExitReason(classified: ClassifiedLine[], facts: LogFacts, job: Job): ExitReason | undefined {
  const failures = classified.filter(
    (line) => !line.ignorable && (line.fatal || line.raised) && line.role !== 'context' && line.role !== 'harmless',
  );
  const [first] = failures;
  if (!first) {
    const stop = classified.find(({ entry }) => entry.kind === 'stop' && !entry.signature.role);
    return stop && { line: stop.text, stopped: true };
  }
  for (const line of failures) {
    if (shows(line) === 'lost-peer' || shows(line) === 'wait') continue;
    const { source } = line.first;
    const pid = numberFrom(line.groups.pid);
    const writer =
      isDeath(line) && (pid ?? line.peers[0]) !== undefined
        ? { source, pid, rank: rankThatDied(line, facts) }
        : line.first;
    const rank = writer.rank === undefined && writer.pid === undefined ? undefined : rankOf(writer, job);
    if (rank) return { line: line.text, rank };
  }
  return { line: first.text };
}
