import type { Exchange } from '../../../native-bridge/evidence/exchange';

/** What a running exchange is at. Most of its time passes before any transfer is verified. */
export function headwayOf({ ranks, pairs, transfers }: Exchange) {
  const of = (done: number, total: number, what: string) => ({
    doing: `${done} of ${total} ${what}`,
    progress: { done, total },
  });
  const up = ranks.filter(({ phases }) => phases[0]?.endMs !== undefined).length;
  if (up < ranks.length) return of(up, ranks.length, 'ranks started');
  if (!transfers.verified) return of(pairs.length, ranks.length * (ranks.length - 1), 'pairs have passed handles');
  return of(transfers.verified, transfers.expected, 'transfers verified');
}
