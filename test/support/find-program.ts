// Finds the outside tools that tests use, and decides what a test does without one.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Where the scripts of .ci/install.d put what they fetch, each in a folder of its own name. */
export const TOOLS = process.env.IPCSCOPE_TOOLS ?? join(homedir(), '.cache/ipcscope-tools');

/** A program on the PATH, or in `folder` of the installed tools. */
export const findProgram = (name, folder = '') =>
  [...process.env.PATH.split(delimiter), join(TOOLS, folder)].map((place) => join(place, name)).find(existsSync);

export const findChromium = () =>
  ['chromium', 'google-chrome', 'chromium-browser'].map((name) => findProgram(name)).find(Boolean);

/**
 * Skips the test when there is a `reason` that `tool` cannot be used. Takes Vitest's context or Playwright's `test`.
 * .ci/run lists in IPCSCOPE_MAY_SKIP what the machine cannot have; there, any other tool's absence is a failure.
 */
export function skipWithout({ skip }, tool, reason) {
  if (!reason) return;
  const excused = process.env.IPCSCOPE_MAY_SKIP?.split(' ');
  if (excused && !excused.includes(tool)) throw new Error(`.ci/run should have provided ${tool}, but ${reason}`);
  skip(true, reason);
}

export function programOrSkip(context, name, folder = '') {
  const path = name === 'chromium' ? findChromium() : findProgram(name, folder);
  skipWithout(context, name, !path && `${name} is not installed`);
  return path;
}

/** A path in what .ci/install.d/`tool`.sh installs. */
export function toolOrSkip(context, tool, ...path) {
  const missing = !existsSync(join(TOOLS, tool, 'installed'));
  skipWithout(context, tool, missing && `${tool} is not installed: run .ci/install.d/${tool}.sh`);
  return join(TOOLS, tool, ...path);
}
