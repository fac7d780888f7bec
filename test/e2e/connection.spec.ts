// The engine owns the state, so a page can lose its connection, reload or be one of several.
import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CALL_CHANNEL } from '../../electron/api/constants';
import { edited, venvAt } from '../support/stand-in-sglang';
import { expect, test } from './support/fixtures';
import {
  button,
  causesOn,
  chooseTheme,
  goTo,
  panel,
  playDemo,
  runDoctorOnDemo,
  startExchange,
  verdictOf,
} from './support/screen';
import { openTunnel } from './support/tunnel';

const SERVING = '[2026-01-15 12:00:00] The server is fired up and ready to roll!\n';
const BATCHED = '[2026-01-15 12:00:05 TP0] RuntimeError: expected one fd, got header=3, ancillary=2\n';

const green = (page) => page.locator('main [data-tone=good]:not(.legend *)');
const headline = (page) => verdictOf(page).getByRole('status');
const progress = (page) => page.getByRole('region', { name: 'Progress' });

/** `page` stays in front: a tab in the background draws once a second, and each click waits for two frames. */
async function newTab(page, url) {
  const tab = await page.context().newPage();
  await tab.goto(url);
  await page.bringToFront();
  return tab;
}

async function follow(page, path) {
  writeFileSync(path, SERVING);
  await goTo(page, 'Logs');
  await page.getByLabel('Or a path on the host').fill(path);
  await button(page, 'Follow').click();
  await expect(headline(page)).toHaveText('Healthy');
}

test('a frozen or stopped server turns the page Unknown, and the token stays out of the address', async ({ start }) => {
  const { page, server, errors } = await start('browser', { args: ['--demo=pcie-4'] });
  expect(page.url()).not.toContain(server.token);
  await server.call('exchange.run', { ranks: 2, gpus: [0, 1] });
  await expect(panel(page, 'Topology').getByRole('button', { name: /^GPUs 0 and 1.*verified/ })).toBeVisible();
  await expect(green(page)).not.toHaveCount(0);

  server.child.kill('SIGSTOP');
  try {
    await expect(verdictOf(page)).toContainText(/Unknown.*last heard from on .*\d:\d\d/);
    await expect(green(page)).toHaveCount(0);
    await expect(page).toHaveTitle(/Unknown/);
  } finally {
    server.child.kill('SIGCONT');
  }
  await expect(page.getByRole('alert')).toBeHidden();
  await expect(headline(page)).not.toHaveText('Unknown');

  await server.stop();
  await expect(page.getByRole('alert')).toContainText(/connection to ipcscope is lost.*out of date/);
  await expect(headline(page)).toHaveText('Unknown');
  await page.close();
  expect(errors.splice(0).filter((text) => !text.includes('net::ERR_'))).toEqual([]);
});

test('the desktop window turns Unknown when its engine stops answering', async ({ start }) => {
  const { page, app } = await start('window', { args: ['--demo=single'] });
  await expect(headline(page)).toHaveText('Healthy');
  await app.evaluate(({ ipcMain }, channel) => {
    ipcMain.removeHandler(channel);
    ipcMain.handle(channel, () => (globalThis.never ??= new Promise(() => {})));
  }, CALL_CHANNEL);
  await expect(verdictOf(page)).toContainText(/Unknown.*last heard from/);
  await expect(page.getByRole('alert')).toContainText('not answering');
});

test('after a dead tunnel the page catches up with all that it missed', async ({ start, scratch }) => {
  const { page, server } = await start('browser');
  const path = join(scratch, 'server.log');
  const tunnel = await openTunnel(server);
  try {
    await page.goto(tunnel.url);
    await follow(page, path);
    tunnel.freeze();
    appendFileSync(path, BATCHED);
    await server.call('demo.set', { workstation: 'single' });
    await server.call('settings.change', { theme: 'dark' });
    await server.call('exchange.run', { ranks: 2, memory: 'host' });
    await expect(verdictOf(page)).toContainText(/Unknown.*last heard from/);

    tunnel.mend();
    await expect(causesOn(page)).toHaveText(['sender-batches-fds']);
    await expect(button(page, 'Demo: single')).toBeVisible();
    await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark');
    await goTo(page, 'Exchange');
    await expect(verdictOf(page)).toContainText(/Healthy.*2 ranks/);
    await page.close();
  } finally {
    tunnel.close();
  }
});

test('each kind of test outlasts a reload, and can be cancelled in any tab', async ({ start, scratch }) => {
  const { page, server } = await start('browser', { args: ['--demo=p2p-hang'] });
  const other = await newTab(page, server.url);

  await test.step('an exchange', async () => {
    await goTo(page, 'Exchange');
    await page.getByText('More options').click();
    await startExchange(page, { Ranks: 2, Memory: 'host', Fault: 'stall', Timeout: 170, Repeat: 5 });
    await progress(page).waitFor();
    await page.reload();
    await expect(panel(page, 'Phases')).toContainText('every rank was up');
    await expect(page.getByRole('spinbutton', { name: 'Repeat' })).toHaveValue('5');
    await button(other.getByRole('group', { name: 'Running test' }), 'Cancel').click();
    await expect(verdictOf(page)).toContainText(/Unknown.*cancelled/);
    await expect(page.getByText('runs failed')).toHaveCount(0);
  });

  await test.step('doctor', async () => {
    await runDoctorOnDemo(page);
    await progress(page).waitFor();
    await page.reload();
    await expect(progress(page)).toContainText(/\(\d+ of \d+\)/);
    await button(page, 'Cancel').click();
    await expect(button(page, 'Run again')).toBeVisible();
  });

  await test.step('a test of builds', async () => {
    const hanging = edited(['    rights =', '    import time; time.sleep(600)\n    rights =']);
    await goTo(page, 'Builds');
    await page.getByLabel('Python interpreters').fill(venvAt(join(scratch, 'venv'), hanging).python);
    await button(page, 'Test their code').click();
    await expect(progress(page)).toContainText('Testing');
    await page.reload();
    await button(page, 'Cancel').click();
    await expect(verdictOf(page)).toContainText(/Unknown.*cancelled/);
  });

  await test.step('Verify', async () => {
    await server.call('exchange.run', { ranks: 2, gpus: [0, 2], timeoutSeconds: 3 });
    await goTo(page, 'Exchange');
    await button(page, 'Verify').click();
    await button(page, 'Test them anyway').click();
    await button(page, 'Verifying…').waitFor();
    await page.reload();
    await expect(panel(page, 'Findings')).toContainText('Still there');

    const request = { ranks: 2, memory: 'host', fault: { name: 'stall', rank: 1 }, timeoutSeconds: 600 };
    const verifying = server.call('finding.verify', { cause: 'peer-stalled', check: { kind: 'exchange', request } });
    await other.getByText('Verify is running').waitFor();
    await button(other, 'Cancel').click();
    expect(JSON.stringify(await verifying)).toContain('cancelled');
  });
});

test('two tabs follow a log each, and share the demo, results and settings', async ({ start, scratch }) => {
  const { page, server } = await start('browser', { args: ['--demo=single'] });
  const other = await newTab(page, server.url);
  await follow(page, join(scratch, 'a.log'));
  await other.bringToFront();
  await follow(other, join(scratch, 'b.log'));
  await page.bringToFront();
  await page.reload();
  appendFileSync(join(scratch, 'a.log'), BATCHED);
  await expect(causesOn(page)).toHaveText(['sender-batches-fds']);

  await test.step('a duplicate of a tab goes on following when the first one stops', async () => {
    const [copy] = await Promise.all([page.waitForEvent('popup'), page.evaluate(() => void open(location.href))]);
    await expect(causesOn(copy)).toHaveText(['sender-batches-fds']);
    await button(page, 'Stop following').click();
    await expect(button(page, 'Stop following')).toBeHidden();
    appendFileSync(join(scratch, 'a.log'), SERVING);
    await expect(verdictOf(copy)).toContainText('3 lines');
    await expect(verdictOf(page)).toContainText('2 lines');
    await copy.close();
    await page.bringToFront();
  });
  appendFileSync(join(scratch, 'b.log'), 'OSError: AF_UNIX path too long\n');
  await expect(causesOn(other)).toHaveText(['socket-path-too-long']);
  rmSync(join(scratch, 'b.log'));
  await expect(other.getByText(/b\.log.*deleted/)).toBeVisible();

  await test.step('a double click runs once, and keys work after a click on a control', async () => {
    await page.getByLabel('Or a path on the host').press('2');
    await page.getByLabel('The log is from this host').check();
    await page.keyboard.press('2');
    await page.getByRole('combobox', { name: 'Memory' }).selectOption('host');
    await button(page, 'Run exchange').dblclick();
    await expect(headline(page)).toHaveText('Healthy');
    await button(page, 'Run again').dblclick({ delay: 60 });
    await expect(headline(page)).toHaveText('Healthy');
    await expect(page.getByRole('alert')).toHaveCount(0);
    await page.getByRole('combobox', { name: 'Memory' }).press('1');
    await page.getByRole('radio', { name: 'Matrix' }).check();
    await page.keyboard.press('5');
    await goTo(page, 'History');
    await expect(page.getByRole('row', { name: /^Exchange/ })).toHaveCount(2);
    await server.call('exchange.run', { ranks: 2, memory: 'host' });
    await expect(page.getByRole('row', { name: /^Exchange/ })).toHaveCount(3);
  });

  await goTo(other, 'Exchange');
  await expect(headline(other)).toHaveText('Healthy');
  await chooseTheme(other, 'Dark');
  await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark');
  expect((await server.call('settings.get')).value).toMatchObject({ theme: 'dark', topologyView: 'matrix' });

  await playDemo(page, 'geforce-2');
  await expect(button(other, 'Demo: geforce-2')).toBeVisible();
  await expect(other.getByText('No exchange has run yet')).toBeVisible();
});
