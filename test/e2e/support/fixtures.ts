import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, expect } from '@playwright/test';
import { skipWithout } from '../../support/find-program';
import { createStage } from '../../support/stand-ins';
import { NO_BROWSER, NO_WINDOW, openBrowser, openWindow } from './launch';

export { expect };

export const FRONT_ENDS = ['window', 'browser'];

export const test = base.extend({
  /** A folder for this test alone. */
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  scratch: async ({}, use) => {
    const folder = mkdtempSync(join(tmpdir(), 'ipcscope-e2e-'));
    await use(folder);
    rmSync(folder, { recursive: true, force: true });
  },

  /** Starts stand-ins for a job's processes. */
  // eslint-disable-next-line no-empty-pattern -- As above.
  stage: async ({}, use) => {
    const stage = createStage();
    await use(stage);
    stage.stop();
  },

  /**
   * `start('window' | 'browser', { env, args })`. Within one test, every start has the same history and settings.
   * An error on a page's console fails the test, unless the test takes it out of that start's `errors`.
   */
  start: async ({ scratch }, use) => {
    const started = [];
    await use(async (frontEnd, { env = {}, args = [] } = {}) => {
      if (frontEnd === 'window') skipWithout(base, 'electron', NO_WINDOW);
      else skipWithout(base, 'chromium', NO_BROWSER);
      const own = {
        XDG_STATE_HOME: join(scratch, 'state'),
        XDG_CONFIG_HOME: join(scratch, 'config'),
        IPCSCOPE_WATCH_PID: String(process.pid),
      };
      const opened = await (frontEnd === 'window' ? openWindow : openBrowser)({ env: { ...own, ...env }, args });
      const errors = [];
      opened.page.on('pageerror', ({ stack }) => errors.push(stack));
      opened.page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
      started.push({ ...opened, errors });
      return started.at(-1);
    });
    for (const opened of started) await opened.close();
    expect(
      started.flatMap(({ errors }) => errors),
      'errors on the console',
    ).toEqual([]);
  },
});
