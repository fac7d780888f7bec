import type { Exchange, ExchangePair } from '../evidence/exchange';
import type { RankEvent } from './rank-process';

/** One fault among 64 ranks can give 4,032 errors that all say the same. */
const MOST_KEPT = 256;

export type Facts = Omit<Exchange, 'outcome' | 'durationMs' | 'transfers' | 'pairs' | 'packets' | 'errors'>;

/** Gathers the ranks' events into the evidence of one exchange. */
export class ExchangeRecord {
  private readonly startedAt = performance.now();
  private readonly pairs = new Map<string, ExchangePair>();
  private readonly packets: Exchange['packets'] = [];
  private readonly errors: Exchange['errors'] = [];

  /** The coordinator fills in `facts` as it learns them. */
  constructor(readonly facts: Facts) {}

  private get elapsedMs(): number {
    return Math.round((performance.now() - this.startedAt) * 100) / 100;
  }

  add(event: RankEvent): void {
    if (event.type === 'pair') {
      this.pairs.set(`${event.pair.from}>${event.pair.to}`, event.pair);
    } else if (event.type === 'packet') {
      if (this.packets.length < MOST_KEPT) this.packets.push(event.packet);
    } else if (event.type === 'error') {
      const rankLost = event.error.peer === undefined;
      if (this.errors.length < MOST_KEPT || rankLost) this.errors.push(event.error);
    } else {
      const phases = this.facts.ranks[event.rank]?.phases ?? [];
      if (event.type === 'began') phases.push({ phase: event.phase, startMs: this.elapsedMs });
      else Object.assign(phases.at(-1) ?? {}, { endMs: this.elapsedMs });
    }
  }

  /** With no outcome given, the exchange is over and the evidence decides it. */
  snapshot(outcome?: 'running' | 'cancelled'): Exchange {
    const { ranks, handles } = this.facts;
    const pairs = [...this.pairs.values()].sort((a, b) => a.from - b.from || a.to - b.to);
    const expected = ranks.length * (ranks.length - 1) * handles;
    const verified = pairs.reduce((sum, pair) => sum + pair.verified, 0);
    const clean = this.errors.length === 0 && this.packets.every(({ flags }) => flags.length === 0);
    return {
      ...structuredClone(this.facts),
      outcome: outcome ?? (clean && verified === expected ? 'passed' : 'failed'),
      durationMs: this.elapsedMs,
      transfers: { expected, verified },
      pairs,
      packets: [...this.packets].sort((a, b) => a.to - b.to),
      errors: [...this.errors].sort((a, b) => a.rank - b.rank),
    };
  }
}
