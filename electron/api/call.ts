import type * as z from 'zod';
import { Refusal } from '../../native-bridge/evidence/refusal';

export const call = <Input extends z.ZodType, Output extends z.ZodType>(input: Input, output: Output) => ({
  input,
  output,
});

/** The functions that answer a group of calls. `signal` aborts when the caller has gone, or the engine closes. */
export type HandlersOf<Calls extends Record<string, ReturnType<typeof call>>> = {
  [Name in keyof Calls]: (
    input: z.output<Calls[Name]['input']>,
    signal?: AbortSignal,
  ) => z.output<Calls[Name]['output']> | Promise<z.output<Calls[Name]['output']>>;
};

/** Checks what a user or a front end sent, and refuses it in words that name the field. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length && /^[A-Z]/.test(message) ? `${path.join('.')}: ${message}` : message,
  );
  throw new Refusal([...new Set(problems)].slice(0, 3).join('; '));
}
