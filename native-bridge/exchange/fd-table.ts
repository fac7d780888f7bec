import { readdirSync, readlinkSync } from 'node:fs';
import { errorCode } from '../evidence/values';
import { getFileLimits } from '../ffi/process';

/** This process's open-file limit, and how many of the slots under it are taken. */
export function fdTable(): { open: number; limit: number } {
  const limit = getFileLimits().soft;
  try {
    // Listing takes a slot of its own, and shows it.
    return { open: readdirSync('/proc/self/fd').filter((fd) => Number(fd) < limit).length - 1, limit };
  } catch (error) {
    if (errorCode(error) === 'EMFILE') return { open: limit, limit };
    throw error;
  }
}

export const describeFd = (fd: number): string => readlinkSync(`/proc/self/fd/${fd}`);
