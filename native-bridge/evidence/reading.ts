import * as z from 'zod';

/** Why a value is not known. None of these is zero, and none is healthy. */
export const Unread = z.object({
  state: z.enum(['unsupported', 'denied', 'timed-out', 'untested', 'failed']),
  reason: z.string(),
});
export type Unread = z.infer<typeof Unread>;

export const reading = <T extends z.ZodType>(value: T) =>
  z.discriminatedUnion('state', [z.object({ state: z.literal('ok'), value }), Unread]);
export type Reading<T> = { state: 'ok'; value: T } | Unread;
