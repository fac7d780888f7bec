import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

// `struct counter` in common/ledger.h.
const MAX_COUNTERS = 256;
const COUNTER = { size: 64, count: 8, name: 16 };

/** How often each function of either library has been called, by all processes together. */
export function readCallCounts(folder: string): Record<string, number> {
  const path = join(folder, 'ledger');
  const table = existsSync(path) ? readFileSync(path).subarray(0, MAX_COUNTERS * COUNTER.size) : Buffer.alloc(0);
  const counts: Record<string, number> = {};
  for (let at = 0; at < table.length; at += COUNTER.size) {
    const name = table.toString('latin1', at + COUNTER.name, table.indexOf(0, at + COUNTER.name));
    if (name) counts[name] = Number(table.readBigUInt64LE(at + COUNTER.count));
  }
  return counts;
}
