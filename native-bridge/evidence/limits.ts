import * as z from 'zod';

export const FileLimits = z.object({ soft: z.number(), hard: z.number() });
export type FileLimits = z.infer<typeof FileLimits>;
