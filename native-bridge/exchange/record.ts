import type { Exchange, ExchangePair } from '../evidence/exchange';
import type { RankEvent } from './rank-process';

/** One fault among 64 ranks can give 4,032 errors that all say the same. */
const MOST_KEPT = 256;

export type Facts = Omit<Exchange, 'outcome' | 'durationMs' | 'transfers' | 'pairs' | 'packets' | 'errors'>;

/** Gathers the ranks' events into the evidence of one exchange. The coordinator fills in `facts` as it learns them. */
export function createRecord(facts: Facts) {
  const startedAt = performance.now();
  const elapsedMs = () => Math.round((performance.now() - startedAt) * 100) / 100;
  const byRanks = new Map<string, ExchangePair>();
  const packets: Exchange['packets'] = [];
  const errors: Exchange['errors'] = [];

  function add(event: RankEvent): void {
    if (event.type === 'pair') {
      byRanks.set(`${event.pair.from}>${event.pair.to}`, event.pair);
    } else if (event.type === 'packet') {
      if (packets.length < MOST_KEPT) packets.push(event.packet);
    } else if (event.type === 'error') {
      const rankLost = event.error.peer === undefined;
      if (errors.length < MOST_KEPT || rankLost) errors.push(event.error);
    } else {
      const phases = facts.ranks[event.rank]?.phases ?? [];
      if (event.type === 'began') phases.push({ phase: event.phase, startMs: elapsedMs() });
      else Object.assign(phases.at(-1) ?? {}, { endMs: elapsedMs() });
    }
  }

  /** With no outcome given, the exchange is over and the evidence decides it. */
  function snapshot(outcome?: 'running' | 'cancelled'): Exchange {
    const { ranks, handles } = facts;
    const pairs = [...byRanks.values()].sort((a, b) => a.from - b.from || a.to - b.to);
    const expected = ranks.length * (ranks.length - 1) * handles;
    const verified = pairs.reduce((sum, pair) => sum + pair.verified, 0);
    const clean = errors.length === 0 && packets.every(({ flags }) => flags.length === 0);
    return {
      ...structuredClone(facts),
      outcome: outcome ?? (clean && verified === expected ? 'passed' : 'failed'),
      durationMs: elapsedMs(),
      transfers: { expected, verified },
      pairs,
      packets: [...packets].sort((a, b) => a.to - b.to),
      errors: [...errors].sort((a, b) => a.rank - b.rank),
    };
  }

  return { facts, add, snapshot };
}
