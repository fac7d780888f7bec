import { readdirSync, readlinkSync } from 'node:fs';
import { attempt, tolerate } from '../evidence/values';
import { close, fcntl } from '../ffi/libc';
import { C } from '../ffi/libc-abi';
import { getFileLimits } from '../ffi/process';

/** This process's open-file limit, and how many of the slots under it are taken. */
export function fdTable(): { open: number; limit: number } {
  const limit = getFileLimits().soft;
  const fds = tolerate(['EMFILE'], () => readdirSync('/proc/self/fd'));
  // Listing takes a slot of its own, and shows it.
  return { open: fds ? fds.filter((fd) => Number(fd) < limit).length - 1 : limit, limit };
}

/** The kernel makes a process with threads wait milliseconds each time that its fd table doubles, so grow it once. */
export const growFdTable = (slots: number): void =>
  void attempt(() => close(fcntl(0, C.F_DUPFD_CLOEXEC, Math.min(slots, getFileLimits().soft - 1))));

export const describeFd = (fd: number): string => readlinkSync(`/proc/self/fd/${fd}`);
