// Which rank a finding is about, apart from the ranks that only reported it.
import { causeOf } from '../registry';
import type { ClassifiedLine } from './classify';
import type { LogFacts } from './facts';
import { isDeath, isDeathBySignal } from './line-kinds';
import type { MatchedLine, Writer } from './matched-lines';

export const ranksAmong = (writers: Writer[], facts: LogFacts): number[] =>
  [...new Set(writers.flatMap((writer) => facts.rankOf(writer) ?? []))].sort((a, b) => a - b);

/** The rank that a launcher says has ended. */
export function rankThatDied({ groups, peers }: MatchedLine, facts: LogFacts): number | undefined {
  return facts.rankOf({ pid: groups.pid === undefined ? undefined : Number(groups.pid) }) ?? peers[0];
}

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
  if (main.entry.signature.shows === 'lost-peer') return [];
  const writers = ranksAmong(
    own.flatMap((each) => each.writers),
    facts,
  );
  return writers.length || main.ignorable ? writers : firstToDie(all, facts);
}
