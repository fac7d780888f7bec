// Starts the real front ends. The specs, the benchmark and the screenshots all go through these.
import { _electron, chromium } from '@playwright/test';
import { findElectron } from '../../../electron/cli/window/electron-binary';
import { openDisplay } from '../../support/display';
import { startServe } from '../../support/serve';
import { findChromium, findProgram } from '../../support/find-program';

export const NO_WINDOW = !findElectron()
  ? 'Electron’s binary is not here: run `npx install-electron`, or set ELECTRON_OVERRIDE_DIST_PATH'
  : !process.env.DISPLAY && !findProgram('Xvfb')
    ? 'there is no display and no Xvfb'
    : undefined;

const CHROMIUM = findChromium();
export const NO_BROWSER = CHROMIUM ? undefined : 'no Chromium is on the PATH';

/**
 * Opens the Electron window. `command` is the binary and its first arguments, for a packaged app.
 * `saveDownload(path, click)` runs `click`, and resolves when the file that it offers is at `path`.
 */
export async function openWindow({ env = {}, args = [], command = findElectron() } = {}) {
  const display = await openDisplay();
  const [executablePath, ...first] = command;
  const app = await _electron
    .launch({
      executablePath,
      args: [...first, '--no-sandbox', ...args],
      env: { ...process.env, DISPLAY: display.name, ...env },
    })
    .catch((error) => (display.close(), Promise.reject(error)));
  const page = await app.firstWindow();
  let closing;
  return {
    page,
    app,
    pid: app.process().pid,
    resize: (width, height) =>
      app.evaluate(
        ({ BrowserWindow }, size) => BrowserWindow.getAllWindows()[0].setContentSize(...size),
        [width, height],
      ),
    async saveDownload(path, click) {
      await app.evaluate(({ session }, savePath) => {
        globalThis.download = new Promise((resolve) =>
          session.defaultSession.once('will-download', (_, item) => {
            item.setSavePath(savePath);
            item.once('done', (_, state) => resolve(state));
          }),
        );
      }, path);
      await click();
      const state = await app.evaluate(() => globalThis.download);
      if (state !== 'completed') throw new Error(`the download was ${state}`);
    },
    close: () => (closing ??= app.close().finally(display.close)),
  };
}

/** Opens `ipcscope serve` in Chromium. It offers what `openWindow` does, with `server` in place of `app`. */
export async function openBrowser({ env = {}, args = [] } = {}) {
  const server = await startServe(args, { env });
  const browser = await chromium.launch({ executablePath: CHROMIUM }).catch(async (error) => {
    await server.stop();
    throw error;
  });
  const context = await browser.newContext({
    viewport: { width: 1360, height: 880 },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const page = await context.newPage();
  await page.goto(server.url);
  let closing;
  return {
    page,
    server,
    pid: server.child.pid,
    resize: (width, height) => page.setViewportSize({ width, height }),
    async saveDownload(path, click) {
      const [download] = await Promise.all([page.waitForEvent('download'), click()]);
      await download.saveAs(path);
    },
    close: () => (closing ??= browser.close().finally(server.stop)),
  };
}
