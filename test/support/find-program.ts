import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

const TOOLS = process.env.IPCSCOPE_TOOLS ?? join(homedir(), '.cache/ipcscope-tools');

/** A program on the PATH, or in `folder` of the installed tools. Without it the test skips, or in CI fails. */
export function programOrSkip({ skip }, name, folder = '') {
  const places = [...process.env.PATH.split(delimiter), join(TOOLS, folder)];
  const path = places.map((place) => join(place, name)).find(existsSync);
  if (!path && process.env.CI === 'true') throw new Error(`CI needs ${name}`);
  skip(!path, `${name} is not installed`);
  return path;
}
