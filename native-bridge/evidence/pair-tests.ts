import * as z from 'zod';
import { RankError, Transport } from './exchange';

/** Memory of GPU `from`, imported, read and written by GPU `to`. They are equal on a one-GPU host. */
export const PairTest = z.object({
  from: z.number(),
  to: z.number(),
  transport: Transport,
  /** `unexported`: the owner could make no such handle. `refused`: the importer could not open or map it. */
  outcome: z.enum(['verified', 'unexported', 'refused', 'corrupt', 'hung', 'crashed', 'untested']),
  error: RankError.optional(),
  /** Only for verified pairs: a broken link can outrun a healthy one. */
  bytesPerSecond: z.number().optional(),
});
export type PairTest = z.infer<typeof PairTest>;
