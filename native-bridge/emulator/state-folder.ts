import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Refusal } from '../evidence/refusal';
import { attempt, messageOf } from '../evidence/values';
import { abandonedFolders } from '../probes/system';

const PREFIX = 'ipcscope-demo-';

export const removeStateFolder = (folder: string): void => rmSync(folder, { recursive: true, force: true });

/** A new private folder, named after this process. */
export function createStateFolder(): string {
  const parent = resolve(tmpdir());
  const pidIn = (name: string) => (name.startsWith(PREFIX) ? parseInt(name.slice(PREFIX.length)) : NaN);
  // Another start may be removing the same folder.
  for (const folder of abandonedFolders(parent, pidIn)) attempt(() => removeStateFolder(folder));
  try {
    return mkdtempSync(join(parent, `${PREFIX}${process.pid}-`));
  } catch (error) {
    throw new Refusal(`The demo needs a folder in ${parent}: ${messageOf(error)}`, 'unavailable');
  }
}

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
