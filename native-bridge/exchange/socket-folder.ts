import { mkdirSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Transport } from '../evidence/exchange';
import { TRANSPORT_TRAITS } from '../evidence/transports';
import { attempt, errorCode } from '../evidence/values';
import { abandonedFolders } from '../probes/system';

// As long as sglang's `sgl_ar_fd_XXXXXXXX`, so that a path is too long here exactly when it is too long there.
const FOLDER = /^ipcscope_([0-9a-z]{5})[0-9a-z]{4}$/;
const SOCKET = /^rank_\d+\.sock$/;

const base36 = (value: number, digits: number) => Math.floor(value).toString(36).padStart(digits, '0');

/** Removes only what an exchange puts there. */
function remove(folder: string): void {
  attempt(() => {
    for (const name of readdirSync(folder)) if (SOCKET.test(name)) unlinkSync(join(folder, name));
    rmdirSync(folder);
  });
}

export const sweepSocketFolders = (tempDir: string): void =>
  abandonedFolders(tempDir, (name) => parseInt(FOLDER.exec(name)?.[1] ?? '', 36)).forEach(remove);

/** Undefined for a transport that uses no sockets. */
export const socketFolderFor = (transport: Transport, tempDir: string) =>
  TRANSPORT_TRAITS[transport].travels === 'socket' ? createSocketFolder(tempDir) : undefined;

/** A private folder, named for this process. */
export function createSocketFolder(tempDir: string): { pathOf(rank: number): string; remove(): void } {
  const folder = join(tempDir, `ipcscope_${base36(process.pid, 5)}${base36(Math.random() * 36 ** 4, 4)}`);
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return createSocketFolder(tempDir);
    // A container's TMPDIR may not exist on the host. bind() then reports that, or that the path is too long.
  }
  return { pathOf: (rank) => join(folder, `rank_${rank}.sock`), remove: () => remove(folder) };
}
