import { sglangJob } from '../support/stand-ins';
import { expect, test } from './support/fixtures';
import { button, causesOn, explainText, goTo, panel, playDemo, runDoctorOnDemo, verdictOf } from './support/screen';

const LOST_FD = '[2026-01-15 12:00:00 TP1] RuntimeError: expected one fd, got header=1, ancillary=0';
const FULL = 'limit_fds(64); open_fds(64); os.close(held.pop())';

const server = (model, code = '') => ({
  title: `python -m sglang.launch_server --model ${model}`,
  ...sglangJob(2, (rank) => ({ code: rank ? code : '' })),
});
const firstFinding = (page) => panel(page, 'Findings').getByRole('article').first();
const answerOf = (page) => firstFinding(page).getByRole('status');
const verify = (page) => button(firstFinding(page), 'Verify').click();
const allowBusyGpus = (page) => button(page, 'Test them anyway').click();

test('a pasted log is not mended by a check that never failed', async ({ start, stage }) => {
  const { page } = await start('browser');
  await explainText(page, LOST_FD);
  await verify(page);
  await expect(answerOf(page)).toContainText(/Could not tell.*not seen to fail.*Start the job again/);

  await stage.start(server('a', FULL));
  await verify(page);
  await expect(answerOf(page)).toContainText(/Could not tell.*Rank 1 is at its open-file limit/);
});

test('another job mends nothing, and an answer goes when its finding returns', async ({ start, stage }) => {
  const job = await stage.start(server('a', FULL));
  await stage.start(server('b'));
  const [, starved] = job.children;
  const { page } = await start('browser');

  await expect(causesOn(page).first()).toHaveText('fd-limit');
  await verify(page);
  await expect(answerOf(page)).toContainText('Still there');
  await starved.run('limit_fds(1024)');
  await expect(causesOn(page).filter({ hasText: 'fd-limit' })).toHaveCount(0);
  await starved.run('limit_fds(64)');
  await expect(causesOn(page).first()).toHaveText('fd-limit');
  await expect(answerOf(page)).toBeEmpty();

  await goTo(page, 'Doctor');
  await button(page, 'Run doctor').first().click();
  await expect(causesOn(page).first()).toHaveText('fd-limit');
  await starved.run('limit_fds(4096)');
  await verify(page);
  await expect(answerOf(page)).toContainText('Mended');
  await starved.run('limit_fds(64)');
  await expect(firstFinding(page)).not.toContainText('Mended');

  for (const each of [...job.children, job]) each.kill();
  await verify(page);
  await expect(answerOf(page)).not.toBeEmpty();
  await expect(firstFinding(page)).not.toContainText('Mended');
});

test('P2P that still corrupts is not mended by Reproduce, nor by another workstation', async ({ start }) => {
  const { page } = await start('browser', { args: ['--demo=p2p-corrupt'] });
  await expect(verdictOf(page)).toContainText('4 ranks');
  await runDoctorOnDemo(page);
  await expect(causesOn(page).first()).toHaveText('data-mismatch');

  await button(firstFinding(page), 'Reproduce').click();
  await allowBusyGpus(page);
  await expect(verdictOf(page)).toContainText(/Failing.*wrong bytes/);
  await expect(page.getByRole('combobox', { name: 'Memory' })).toHaveValue('gpu');
  await expect(page.getByRole('combobox', { name: 'Fault' })).toHaveValue('none');
  await verify(page);
  await allowBusyGpus(page);
  await expect(answerOf(page)).toContainText('Still there');

  await playDemo(page, 'pcie-4');
  await goTo(page, 'Reports', 'History');
  await expect(page.getByRole('row', { name: /Wrong bytes arrived/ }).first()).toContainText('p2p-corrupt');
  await page
    .getByRole('row', { name: /Wrong bytes arrived/ })
    .getByRole('button')
    .first()
    .click();
  await verify(page);
  await allowBusyGpus(page);
  await expect(answerOf(page)).toContainText(/Could not tell.*from the emulated workstation p2p-corrupt/);
});
