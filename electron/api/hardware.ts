import * as z from 'zod';

/** What a test ran on. Its proof holds only for as long as this does. */
export const Hardware = z.object({
  driverVersion: z.string().optional(),
  /** Every GPU of the host, tested or not. */
  gpus: z.array(z.object({ index: z.number(), uuid: z.string(), busId: z.string() })),
});
export type Hardware = z.infer<typeof Hardware>;
