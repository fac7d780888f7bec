import * as z from 'zod';
import { Exchange } from '../../native-bridge/evidence/exchange';
import { call } from './call';
import { ExchangeRequest } from './exchange-request';
import { Result } from './finding';

/** What a test ran on. Its proof holds only for as long as this does. */
export const Hardware = z.object({
  driverVersion: z.string().optional(),
  /** Every GPU of the host, tested or not. */
  gpus: z.array(z.object({ index: z.number(), uuid: z.string(), busId: z.string() })),
});
export type Hardware = z.infer<typeof Hardware>;

export const ExchangeResult = Result.extend({
  kind: z.literal('exchange'),
  request: ExchangeRequest,
  /** The first run that failed, else the last. Absent when none could start, as without a driver. */
  exchange: Exchange.optional(),
  hardware: Hardware.optional(),
  /** It failed only because this host does not offer the transport, or P2P: what `doctor` calls `unavailable`. */
  unavailable: z.boolean().optional(),
  /** With `repeat`: whether the fault came every time or only sometimes. */
  repeats: z
    .object({ runs: z.number(), failed: z.number(), pattern: z.enum(['none', 'passing', 'lasting']) })
    .optional(),
});
export type ExchangeResult = z.infer<typeof ExchangeResult>;

export const exchangeCalls = {
  'exchange.run': call(ExchangeRequest, ExchangeResult),
};

export const exchangeEvents = {
  /** The exchange so far, at most ten times a second. */
  'exchange.progress': z.object({ run: z.number(), exchange: Exchange }),
};
