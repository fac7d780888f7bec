import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Refusal } from '../evidence/refusal';
import { attempt, messageOf } from '../evidence/values';
import { isAlive } from '../probes/system';

const PREFIX = 'ipcscope-demo-';

export const removeStateFolder = (folder: string): void => rmSync(folder, { recursive: true, force: true });

/** Removes this user's folders whose owners were killed before they could. */
function sweep(parent: string): void {
  for (const name of readdirSync(parent)) {
    const owner = name.startsWith(PREFIX) && parseInt(name.slice(PREFIX.length));
    if (!owner || isAlive(owner)) continue;
    const folder = join(parent, name);
    // Another start may be sweeping it too.
    attempt(() => lstatSync(folder).uid === process.getuid?.() && removeStateFolder(folder));
  }
}

/** A new private folder, named after this process. */
export function createStateFolder(): string {
  const parent = resolve(tmpdir());
  attempt(() => sweep(parent));
  try {
    return mkdtempSync(join(parent, `${PREFIX}${process.pid}-`));
  } catch (error) {
    throw new Refusal(`The demo needs a folder in ${parent}: ${messageOf(error)}`, 'unavailable');
  }
}
