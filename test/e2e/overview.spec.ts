import { existsSync } from 'node:fs';
import { endPeersOfFirstExit, torchrunJob } from '../support/launcher';
import { sglangJob } from '../support/stand-ins';
import { expect, test } from './support/fixtures';
import { button, causesOn, goTo, panel, playDemo, verdictOf } from './support/screen';

const part = (page, name) => panel(page, 'Topology').getByRole('button', { name });

test('with no driver it says so, finds a job all the same, and offers the demo', async ({ start, stage }) => {
  test.skip(existsSync('/proc/driver/nvidia'), 'this machine has an NVIDIA driver');
  const { page } = await start('browser');
  await expect(verdictOf(page)).toContainText(/Unknown.*driver/);
  await expect(page.getByText('Emulated', { exact: true })).toHaveCount(0);

  const job = await stage.start(sglangJob(2));
  await expect(part(page, /^Rank \d of sglang/)).toHaveCount(2);
  await expect(panel(page, 'Jobs').getByRole('row').nth(1)).toBeInViewport();
  job.children[1].kill();
  await expect(part(page, 'Rank 1 of sglang, exited')).toBeVisible();

  await page.getByRole('group', { name: 'Emulated workstations' }).getByRole('button', { name: 'geforce-2' }).click();
  await expect(part(page, 'GPUs 0 and 1: No P2P')).toBeVisible();
  await expect(page.getByRole('banner')).toContainText('Emulated');

  await button(page, 'Demo: geforce-2').click();
  await button(page, 'Return to this machine').click();
  await expect(verdictOf(page)).toContainText('No GPU seen');
  await expect(page.getByText('Emulated', { exact: true })).toHaveCount(0);
});

test('the topology opens details, starts tests and shows a leak', async ({ start }) => {
  const { page } = await start('window', { args: ['--demo=pcie-4'] });
  const sheet = page.getByRole('dialog');

  await test.step('a GPU’s details open and close from the keyboard', async () => {
    await part(page, /^GPU 2,/).press('Enter');
    await expect(sheet).toContainText(/GPU 2.*Emulated.*Temperature\d+ °C/);
    await page.keyboard.press('Escape');
    await expect(part(page, /^GPU 2,/)).toBeFocused();
  });

  await test.step('testing a pair proves that pair alone', async () => {
    await part(page, /^GPUs 1 and 3: POSIX fd, untested/).click();
    await button(sheet, 'Test this pair').click();
    await button(page, 'Test them anyway').click();
    await expect(verdictOf(page)).toContainText(/Healthy.*2 ranks/);
    await page.keyboard.press('1');
    await expect(part(page, /verified/)).toHaveAccessibleName(/^GPUs 1 and 3/);
    await expect(panel(page, 'Handle types')).toContainText('Verified only in 2 of 12 directions');
  });

  await test.step('a test like a rank runs under its limit', async () => {
    await part(page, /^Rank 0 of sglang/).click();
    await expect(sheet).toContainText(/IndicesTP0GPU0GPU memory.*Open fds\d+ \/ 512/);
    await button(sheet, 'Test like this rank').click();
    await button(page, 'Test them anyway').click();
    await expect(panel(page, 'How it ran')).toContainText(/512 \(hard \d+\), process \d+/);
  });

  await test.step('the leak is flagged on its rank and in the chart, and Verify finds it still there', async () => {
    await goTo(page, 'Overview');
    await expect(causesOn(page)).toHaveText(['fd-limit']);
    await expect(part(page, /^Rank \d of sglang, (warning|error)/)).toHaveAccessibleName(/^Rank 1/);
    await button(page, 'Verify').click();
    await expect(panel(page, 'Findings')).toContainText('Still there');
    await panel(page, 'Recent history').scrollIntoViewIfNeeded();
    await expect(page.getByRole('figure', { name: 'Open fds' })).toContainText('limit 512');
    await expect(page.getByRole('list', { name: 'Findings marked in the charts' })).toContainText('file descriptors');
  });

  await test.step('arrow keys move through the matrix of 16 GPUs', async () => {
    await playDemo(page, 'pcie-16');
    await page.getByRole('radio', { name: 'Matrix' }).check();
    await expect(part(page, /^GPUs /)).toHaveCount(16 * 15);
    for (const key of ['Tab', 'ArrowDown', 'ArrowLeft', 'Enter']) await page.keyboard.press(key);
    await expect(sheet).toHaveAccessibleName('GPUs 0 and 2');
    await page.keyboard.press('Escape');
  });

  await test.step('the last workstation’s exchange is no longer on show', async () => {
    await goTo(page, 'Exchange');
    await expect(page.getByText('No exchange has run yet')).toBeVisible();
  });
});

test('a rank whose launcher ended its peers is named until it is dismissed, in every tab', async ({ start, stage }) => {
  const { page, server } = await start('browser');
  const launcher = await stage.start(torchrunJob(3));
  await expect(verdictOf(page)).toContainText('1 job with 3 ranks');
  endPeersOfFirstExit(launcher, { afterSeconds: 0.5 });
  launcher.children[1].kill();
  await expect(verdictOf(page)).toContainText(/Failing.*Rank 1 .*no job running/);

  const other = await page.context().newPage();
  await other.goto(server.url);
  await expect(panel(other, 'Findings')).toContainText('Rank 1 of torchrun at fault');
  await button(page, 'Dismiss').click();
  await page.reload();
  for (const tab of [page, other]) await expect(verdictOf(tab)).toContainText(/Healthy|Unknown/);
});

test('the desktop window sees which rank died first', async ({ start, stage }) => {
  const { page } = await start('window');
  const launcher = await stage.start(sglangJob(2));
  await expect(verdictOf(page)).toContainText('1 job with 2 ranks');
  endPeersOfFirstExit(launcher, { afterSeconds: 0.5 });
  launcher.children[1].kill();
  await expect(panel(page, 'Findings')).toContainText('Rank 1 of sglang at fault');
  await button(page, 'Dismiss').click();
  await expect(causesOn(page).filter({ hasText: 'peer-died' })).toHaveCount(0);
});
