// Functions that make and read evidence. Apart from the schemas, so that the workers and the window need not load zod.
import type { Job, Rank } from './jobs';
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

export const livingRanks = ({ ranks }: Pick<Job, 'ranks'>): Rank[] =>
  ranks.filter(({ exitedAt }) => exitedAt === undefined);

export const isLiving = ({ ranks }: Pick<Job, 'ranks'>): boolean =>
  ranks.some(({ exitedAt }) => exitedAt === undefined);

/** The first folder that Python's tempfile, and so sglang's exchange, tries in an environment. */
export const namedTempDir = (environment: Record<string, string | undefined>): string =>
  environment.TMPDIR || environment.TEMP || environment.TMP || '/tmp';
