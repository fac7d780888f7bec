import type { ExchangeSocket } from '../../evidence/jobs';

const KINDS: [ExchangeSocket['kind'], RegExp][] = [
  ['sglang', /\/sgl_(ar|kv)_fd_|^@sgl_mm_vmm_/],
  ['nccl', /nccl-socket-\d/],
  ['symmetric-memory', /\/symm_mem-\d+$/],
  ['flashinfer', /cuda_fd_(xchg|bcast)_|flashinfer_mixed_comm_|mcastmem-socket-/],
  ['tensorrt-llm', /ub-socket-\d/],
];

export const socketKind = (path: string): ExchangeSocket['kind'] =>
  KINDS.find(([, pattern]) => pattern.test(path))?.[0] ?? 'other';

/** Each Unix socket's path by its inode, from the text of /proc/PID/net/unix. It is empty for a socket with none. */
export function parseUnixSockets(text: string): Map<string, string> {
  const paths = new Map<string, string>();
  for (const [, inode = '', path = ''] of text.matchAll(/^\w+: (?:[0-9A-F]+ +){5}(\d+)(?: (.*))?$/gm)) {
    // NCCL binds its abstract names at full length, and the kernel shows each NUL as @.
    paths.set(inode, path[0] === '@' ? path.replace(/(?<=[^@])@+$/, '') : path);
  }
  return paths;
}

/** The fds sent to a socket and not yet received, from the text of its fdinfo. Kernels before 5.6 do not say. */
export function parseQueuedFds(text: string): number | undefined {
  const count = /^scm_fds:\s*(\d+)/m.exec(text)?.[1];
  return count === undefined ? undefined : Number(count);
}
