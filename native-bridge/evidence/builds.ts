import * as z from 'zod';
import { Packet } from './exchange';
import { reading } from './reading';

export const Build = z.object({
  version: z.string().optional(),
  location: z.string(),
  editable: z.boolean(),
  /** The file with the send and receive code, that code without comments or spacing, and its hash. */
  module: reading(
    z.object({
      path: z.string(),
      /** Other modules with their own copy of that code. The code and the fingerprint cover them too. */
      copies: z.array(z.string()).optional(),
      code: z.string(),
      fingerprint: z.string(),
      /** The `struct` formats in that code: `<QQQ` in a stock build. */
      headerFormats: z.array(z.string()).optional(),
    }),
  ),
  matchesRecord: reading(z.boolean()),
  /** For a live rank: the file was written after the rank started, so the rank may be running other code. */
  changedSinceStart: z.boolean().optional(),
});
export type Build = z.infer<typeof Build>;

const Direction = z.object({
  ok: z.boolean(),
  /** The module that was run. Of several copies, the first that failed is kept. */
  path: z.string().optional(),
  message: z.string().optional(),
  /** `refused`: see the packets. `fields`: a rank or index came out changed. `other-fd`: not the fd that went in. */
  fault: z.enum(['refused', 'raised', 'hung', 'missing', 'duplicate', 'fields', 'other-fd']).optional(),
});
export type Direction = z.infer<typeof Direction>;

/** What an environment's own send and receive code did against the engine. */
export const BuildTest = z.object({
  send: Direction.extend({ packets: z.array(Packet) }),
  receive: Direction,
});
export type BuildTest = z.infer<typeof BuildTest>;

/** A live rank, or a Python named with `--python`. */
export const Environment = z.object({
  label: z.string(),
  python: z.string(),
  job: z.string().optional(),
  rank: z.number().optional(),
  build: reading(Build),
  test: reading(BuildTest).optional(),
});
export type Environment = z.infer<typeof Environment>;
