import { readFileSync } from 'node:fs';
import type { Reading } from '../../evidence/reading';
import { attempt } from '../../evidence/values';
import { systemPath } from '../system-root';

/** A small host-wide text file, trimmed and passed through `parse`, which may throw. */
export const readSystemText = <T>(env: NodeJS.ProcessEnv, path: string, parse: (text: string) => T): Reading<T> =>
  attempt(() => parse(readFileSync(systemPath(env, path), 'utf8').trim()));
