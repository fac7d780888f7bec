import * as z from 'zod';
import { Packet } from './exchange';
import { reading } from './reading';

export const Build = z.object({
  version: z.string().optional(),
  location: z.string(),
  editable: z.boolean(),
  /** The file with the send and receive code, that code without comments or spacing, and its hash. */
  module: reading(z.object({ path: z.string(), code: z.string(), fingerprint: z.string() })),
  matchesRecord: reading(z.boolean()),
});
export type Build = z.infer<typeof Build>;

/** What an environment's own send and receive code did against the engine. */
export const BuildTest = z.object({
  send: z.object({ ok: z.boolean(), message: z.string().optional(), packets: z.array(Packet) }),
  receive: z.object({ ok: z.boolean(), message: z.string().optional() }),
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
