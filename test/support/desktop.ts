// A desktop on which to open the window as a user does: with Chromium's sandbox, and no debugger attached.
import { spawnSync } from 'node:child_process';
import { expect, onTestFinished } from 'vitest';
import { openDisplay } from './display';
import { programOrSkip } from './find-program';
import { succeed } from './program';

export const isRoot = process.getuid() === 0;
export const NO_DISPLAY = { DISPLAY: undefined, WAYLAND_DISPLAY: undefined };

export const skipAsRoot = ({ skip }) => skip(isRoot, 'root gets no window; .ci/run repeats this as an ordinary user');

export function skipWithoutSandbox({ skip }) {
  skip(spawnSync('unshare', ['-Urpf', 'true']).status !== 0, 'Chromium’s sandbox needs user namespaces');
}

export async function openDesktop(context) {
  programOrSkip(context, 'Xvfb');
  const display = await openDisplay();
  onTestFinished(display.close);
  return { ...NO_DISPLAY, DISPLAY: display.name };
}

/** Waits for the window to show, then presses Ctrl-Q in it until the started `ipcscope` ends, as it must, with 0. */
export async function expectWindowAndQuit(context, env, { child, done }) {
  const xdotool = programOrSkip(context, 'xdotool');
  const shown = [xdotool, 'search', '--sync', '--onlyvisible', '--name', 'ipcscope'];
  const [id] = (await succeed(shown, { env })).split('\n');
  const quit = () => spawnSync(xdotool, ['windowfocus', id, 'key', 'ctrl+q'], { env: { ...process.env, ...env } });
  await expect.poll(() => (quit(), child.exitCode), { interval: 500 }).toBe(0);
  return done;
}
