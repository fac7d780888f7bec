import { spawnSync } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { createStage } from './stand-ins';

/** A stage that lasts as long as the current test. */
export function stage(options?) {
  const created = createStage(options);
  onTestFinished(created.stop);
  return created;
}

/** The words that start a command in new namespaces, or undefined where this user may not make any. */
export function unshared(...flags) {
  const words = ['unshare', ...(process.getuid() ? ['--map-root-user'] : []), ...flags];
  return spawnSync(words[0], [...words.slice(1), 'true']).status === 0 ? words : undefined;
}
