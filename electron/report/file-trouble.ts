import { getSystemErrorMap } from 'node:util';
import { errorCode, messageOf } from '../../native-bridge/evidence/values';

/** Why a file could not be read or written, without the system call and the draft's name that Node's message has. */
export function fileTrouble(error: unknown, whenAbsent: string): string {
  if (errorCode(error) === 'ENOENT') return whenAbsent;
  if (errorCode(error) === 'EISDIR') return 'it is a folder';
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}
