import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDraft } from './durable-file';
import { kindOf, RECORD_FORMAT, recordIds, recordPath } from './records';
import { readStored } from './stored-file';

/** For each kind of run, so that a flood of monitor findings cannot push out the last doctor run. */
interface Bounds {
  runs: number;
  bytes: number;
}

export const BOUNDS: Bounds = { runs: 200, bytes: 16 * 2 ** 20 };

/** A draft this old was left by a kill; a younger one may be another instance's work. */
const ABANDONED_MS = 3_600_000;

// Another instance may be pruning too, so any file can vanish.
const statOf = (path: string) => statSync(path, { throwIfNoEntry: false });

/** Drops the oldest runs of the kind just kept. A file that this release cannot read is left alone. */
export function prune(folder: string, keptId: string, bounds: Bounds): void {
  const older = recordIds(folder).filter((id) => id !== keptId && kindOf(id) === kindOf(keptId));
  let bytes = 0;
  // The new run counts first, even if the clock has been set back.
  for (const [count, id] of [keptId, ...older].entries()) {
    const path = recordPath(folder, id);
    bytes += statOf(path)?.size ?? 0;
    if (count < bounds.runs && bytes <= bounds.bytes) continue;
    if (readStored(path, RECORD_FORMAT).state === 'ok') rmSync(path, { force: true });
  }
  for (const name of readdirSync(folder).filter(isDraft)) {
    const path = join(folder, name);
    if (Date.now() - (statOf(path)?.mtimeMs ?? Infinity) > ABANDONED_MS) rmSync(path, { force: true });
  }
}
