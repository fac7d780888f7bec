import * as z from 'zod';
import { Fault, Memory, Transport } from '../../native-bridge/evidence/exchange';

const between = (what: string, least: number, most: number) => {
  const error = ({ input }: { input?: unknown }) =>
    `${what} must be a whole number from ${least} to ${most}, not ${String(input)}`;
  return z.number({ error }).int({ error }).min(least, { error }).max(most, { error });
};

export const ExchangeRequest = z
  .object({
    /** By default one for each of `gpus`, and 4 when none is named. */
    ranks: between('ranks', 2, 64).optional(),
    handles: between('handles', 1, 4096).default(4),
    /** Rounded up to the memory's granularity. By default 2 MiB on a GPU and 64 KiB on the host. */
    sizeBytes: between('size in bytes', 1, 2 ** 40).optional(),
    /** Indices as nvidia-smi shows them, dealt to the ranks in turn. By default the most that have P2P with one another. */
    gpus: z
      .array(between('a GPU index', 0, 1023))
      .min(1)
      .optional(),
    memory: z.enum(['auto', ...Memory.options]).default('auto'),
    transport: z.enum(['auto', ...Transport.options]).default('auto'),
    fault: Fault.optional(),
    nofile: between('nofile', 1, 2 ** 30).optional(),
    /** A pid whose limits and environment the ranks take. */
    like: between('a pid', 1, 2 ** 22).optional(),
    repeat: between('repeat', 1, 10_000).default(1),
    /** How long the ranks may make no progress. */
    timeoutSeconds: z
      .number({ error: 'timeout must be a number of seconds' })
      .min(0.1, 'timeout must be at least 0.1 seconds')
      .max(86_400, 'timeout must be at most 86400 seconds')
      .optional(),
  })
  .strict();
export type ExchangeRequest = z.output<typeof ExchangeRequest>;
export type ExchangeRequestInput = z.input<typeof ExchangeRequest>;
