import { readdirSync } from 'node:fs';

export const MOST_GROWTH = 2 * 2 ** 20;

/** What this process holds once its garbage is collected. */
export function usage() {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return { bytes: heapUsed + external, fds: readdirSync('/proc/self/fd').length };
}

export const mebibytes = ({ bytes }) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
