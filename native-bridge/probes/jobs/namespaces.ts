import { readlinkSync, statSync } from 'node:fs';
import type { Rank } from '../../evidence/jobs';
import { attempt, valueOf } from '../../evidence/values';
import { parseNamespacePid, readProc } from './proc-files';

export const readNamespacePid = (pid: number): number | undefined =>
  parseNamespacePid(valueOf(attempt(() => readProc(`${pid}/status`))) ?? '');

/** Which part of the machine a process sees. */
export function readIsolation(pid: number, tempDir: string): Pick<Rank, 'namespacePid' | 'namespaces' | 'folders'> {
  const namespace = (name: string) => readlinkSync(`/proc/${pid}/ns/${name}`);
  const folder = (path: string) => {
    const found = valueOf(attempt(() => statSync(`/proc/${pid}/root/${path}`)));
    return found && `${found.dev}:${found.ino}`;
  };
  return {
    namespacePid: readNamespacePid(pid),
    namespaces: attempt(() => ({
      pid: namespace('pid'),
      mnt: namespace('mnt'),
      ipc: namespace('ipc'),
      net: namespace('net'),
    })),
    folders: { shm: folder('dev/shm'), temp: folder(tempDir) },
  };
}
