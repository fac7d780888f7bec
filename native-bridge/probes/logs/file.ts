// Opens the files that users name. A read that waits cannot be cancelled, and holds one of Node's four file threads.
import { constants, open, realpath, stat, type FileHandle } from 'node:fs/promises';
import type { Stats } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { Refusal } from '../../evidence/refusal';
import { removeSecrets } from '../../evidence/secrets/remove';
import { errorCode, messageOf } from '../../evidence/values';

export const CHUNK_BYTES = 1024 * 1024;
/** Other devices, such as /dev/zero, never end. */
const TERMINAL_OR_NULL = /^\/dev\/(null$|tty|pts\/)/;

/** Why a file could not be read or written, without the system call and the path that Node's message has. */
export function fileTrouble(error: unknown, whenAbsent = 'there is no such file'): string {
  if (errorCode(error) === 'ENOENT') return whenAbsent;
  if (errorCode(error) === 'EISDIR') return 'it is a folder';
  if (errorCode(error) === 'EAGAIN') return 'it waits for data, and may never end';
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

export function requireRegular(stats: Stats): void {
  if (stats.isDirectory()) throw new Error('it is a folder; name a file in it');
  const kind = stats.isFIFO() ? 'a pipe (FIFO)' : stats.isSocket() ? 'a socket' : 'a device';
  if (!stats.isFile()) throw new Error(`it is ${kind}, not a regular file`);
}

/** With `pipes`, it also waits for a pipe or a terminal. That is for the command line, where Ctrl-C ends the process. */
export async function openFile(path: string, pipes = false): Promise<FileHandle> {
  const stats = await stat(path);
  if (pipes && (stats.isFIFO() || (!stats.isFile() && TERMINAL_OR_NULL.test(await realpath(path))))) return open(path);
  requireRegular(stats);
  // Some of the kernel's regular files wait for data too, and the path may have become a pipe by now.
  return open(path, constants.O_RDONLY | constants.O_NONBLOCK);
}

/** A chunk is good until the next is asked for. */
export async function* fileChunks(path: string, pipes?: boolean): AsyncGenerator<Uint8Array> {
  let file: FileHandle | undefined;
  try {
    file = await openFile(path, pipes);
    // Two buffers, so that the next read runs while this chunk is searched.
    const buffers = [Buffer.allocUnsafe(CHUNK_BYTES), Buffer.allocUnsafe(CHUNK_BYTES)];
    const read = (handle: FileHandle) => handle.read(buffers.reverse()[0] as Buffer, 0, CHUNK_BYTES, null);
    for (let next = read(file); ;) {
      const { bytesRead, buffer } = await next;
      if (bytesRead === 0) return;
      next = read(file);
      next.catch(() => {}); // It is awaited above, unless the reader stops first.
      yield buffer.subarray(0, bytesRead);
    }
  } catch (error) {
    throw new Refusal(`Cannot read ${removeSecrets(path)}: ${fileTrouble(error)}.`);
  } finally {
    await file?.close();
  }
}
