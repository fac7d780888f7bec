import type * as z from 'zod';
import { Refusal } from '../../native-bridge/evidence/refusal';

/** Checks what a user or a front end sent, and refuses it in words that name the field. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length && /^[A-Z]/.test(message) ? `${path.join('.')}: ${message}` : message,
  );
  throw new Refusal([...new Set(problems)].slice(0, 3).join('; '));
}
