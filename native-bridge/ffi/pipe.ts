import { checked } from './libc';
import { C } from './libc-abi';

const pipe2 = checked<[Int32Array, number]>('int pipe2(void *, int)');

/** A real pipe. What Node calls one is a socket, which a child cannot reopen as /dev/stdout. */
export function createPipe(): { readFd: number; writeFd: number } {
  const fds = new Int32Array(2);
  // The kernel defines SOCK_CLOEXEC as O_CLOEXEC.
  pipe2(fds, C.SOCK_CLOEXEC);
  const [readFd = -1, writeFd = -1] = fds;
  return { readFd, writeFd };
}
