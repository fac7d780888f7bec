// Kept apart from the schemas, so that a worker can make readings without loading zod.
import type { Reading, Unread } from './reading';

export const ok = <T>(value: T): Reading<T> => ({ state: 'ok', value });

export const unread = (state: Unread['state'], reason: string): Unread => ({ state, reason });

export const valueOf = <T>(reading: Reading<T> | undefined): T | undefined =>
  reading?.state === 'ok' ? reading.value : undefined;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const errorCode = (error: unknown): string | undefined => (error as { code?: string } | undefined)?.code;

/** Turns the outcome of reading a file into a reading: absent is `unsupported`, forbidden is `denied`. */
export function attempt<T>(read: () => T): Reading<T> {
  try {
    return ok(read());
  } catch (error) {
    const code = errorCode(error);
    const state = code === 'EACCES' || code === 'EPERM' ? 'denied' : code === 'ENOENT' ? 'unsupported' : 'failed';
    return unread(state, messageOf(error));
  }
}
