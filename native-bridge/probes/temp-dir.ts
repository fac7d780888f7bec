import { accessSync, constants, readlinkSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { attempt, valueOf } from '../evidence/values';

const isWritableFolder = (path: string) =>
  valueOf(attempt(() => (accessSync(path, constants.W_OK | constants.X_OK), statSync(path).isDirectory())));

/** The folder that Python's tempfile would pick with these variables, here or among the files of process `pid`. */
export function findTempDir({ TMPDIR, TEMP, TMP }: NodeJS.ProcessEnv, pid?: number): string {
  const root = pid === undefined ? '/' : `/proc/${pid}/root`;
  const cwd = () => (pid === undefined ? process.cwd() : readlinkSync(`/proc/${pid}/cwd`));
  const candidates = [TMPDIR, TEMP, TMP, '/tmp', '/var/tmp', '/usr/tmp'].flatMap((path) =>
    path ? resolve(path.startsWith('/') ? '/' : cwd(), path) : [],
  );
  return candidates.find((path) => isWritableFolder(join(root, path))) ?? cwd();
}
