// The checks that a cause can name for Verify and Reproduce.
import type { ExchangeRequest } from '../api/exchange-request';
import type { Check } from '../api/finding';
import type { Situation } from './suspicion';

/** Spells out the schema's defaults, so that loading a cause does not load the schema. */
export const exchangeRequest = (request: Partial<ExchangeRequest>): ExchangeRequest => ({
  handles: 4,
  memory: 'auto',
  transport: 'auto',
  repeat: 1,
  ...request,
});

/** Tests the same hardware again: GPU memory, and no injected fault. */
export const hardwareExchange = (gpus: number[], transport: ExchangeRequest['transport'] = 'auto'): ExchangeRequest =>
  exchangeRequest({ memory: 'gpu', gpus, transport });

const exchangeCheck = (request: Partial<ExchangeRequest>): Check => ({
  kind: 'exchange',
  request: exchangeRequest(request),
});

/**
 * An exchange in which each rank holds as many fds as the job needs, or else just over the usual limit of 1024.
 * It has the limits of the rank at fault while that lives.
 */
function manyFds({ neededFds = 1024, pid }: Situation): Check {
  const handles = Math.min(4096, Math.max(1, Math.ceil(neededFds / 4)));
  const like = pid ? { like: pid } : {};
  return exchangeCheck({ memory: 'host', transport: 'posix-fd', ranks: 4, handles, sizeBytes: 4096, ...like });
}

/** What Verify can run, by the name that a cause gives in its `verify`. */
export const CHECKS = {
  host: () => ({ kind: 'host' }),
  live: () => ({ kind: 'live' }),
  pairs: ({ gpus = [] }) => ({ kind: 'pairs', ...(gpus.length > 1 && { gpus }) }),
  builds: ({ python }) => ({ kind: 'builds', ...(python && { pythons: [python] }) }),
  'gpu-exchange': () => exchangeCheck({ memory: 'gpu' }),
  'fabric-exchange': () => exchangeCheck({ memory: 'gpu', transport: 'fabric', ranks: 2, handles: 1 }),
  'legacy-ipc-exchange': () => exchangeCheck({ memory: 'gpu', transport: 'legacy-ipc', ranks: 2 }),
  'pidfd-exchange': () => exchangeCheck({ memory: 'host', transport: 'pidfd', ranks: 2, handles: 1 }),
  'socket-exchange': () => exchangeCheck({ memory: 'host', transport: 'posix-fd', ranks: 2, handles: 1 }),
  'many-fds-exchange': manyFds,
} satisfies Record<string, (situation: Situation) => Check>;
