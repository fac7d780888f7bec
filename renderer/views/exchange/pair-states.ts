import type { Exchange, ExchangePair } from '../../../native-bridge/evidence/exchange';

export type PairState = ExchangePair['state'] | 'untested';

/** Looks up the state of the handles of `from` at `to`, and words it. */
export function pairStates({ pairs, handles, outcome }: Exchange) {
  const byRanks = new Map(pairs.map((pair) => [`${pair.from}>${pair.to}`, pair]));
  const wordOf = (state: PairState) =>
    state !== 'untested' ? state : outcome === 'running' ? 'waiting' : 'not reached';
  const stateOf = (from: number, to: number): PairState => byRanks.get(`${from}>${to}`)?.state ?? 'untested';
  const countOf = (from: number, to: number) => `${byRanks.get(`${from}>${to}`)?.verified ?? 0} of ${handles}`;
  const textOf = (from: number, to: number) =>
    stateOf(from, to) === 'verified' ? countOf(from, to) : wordOf(stateOf(from, to));
  const describe = (from: number, to: number) =>
    `Rank ${from} to rank ${to}: ${wordOf(stateOf(from, to))}, ${countOf(from, to)} handles checked`;
  return { wordOf, stateOf, textOf, describe };
}
