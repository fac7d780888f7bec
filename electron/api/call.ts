import type * as z from 'zod';

export interface Call<Input extends z.ZodType, Output extends z.ZodType> {
  input: Input;
  output: Output;
}

export const call = <Input extends z.ZodType, Output extends z.ZodType>(
  input: Input,
  output: Output,
): Call<Input, Output> => ({ input, output });

/** The functions that answer a group of calls. */
export type HandlersOf<Calls extends Record<string, Call<z.ZodType, z.ZodType>>> = {
  [Name in keyof Calls]: (
    input: z.output<Calls[Name]['input']>,
  ) => z.output<Calls[Name]['output']> | Promise<z.output<Calls[Name]['output']>>;
};
