import { readdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runCli, runCliJson, scratchFolder, startCli } from '../../support/cli';
import { startCudaPuppet } from '../../support/cuda-puppet';
import { ON_A_TERMINAL, ranksOf, WITHOUT_PIDFD } from '../../support/doctor';
import { workstationForTest } from '../../support/workstation';

const env = { IPCSCOPE_WATCH_PID: String(process.pid), NO_COLOR: '1' };
const grave = ({ findings }) => findings.filter(({ severity }) => severity !== 'info');

test('it prints the verdict, the host and the matrix, with progress on stderr', async () => {
  const { code, stdout, stderr } = await runCli(['doctor', '--demo', 'p2p-corrupt', '--gpus', '0,1,2'], { env });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^FAILING \[emulated\] Wrong bytes arrived for 4 of 6 ordered pairs/);
  expect(stdout).toMatch(/^ok +TMPDIR/m);
  expect(stdout).toMatch(/^GPU 0 +· +[\d.]+\/26 +CORRUPT$/m);
  expect(stdout).toContain('not GPU speed');
  expect(stderr).toMatch(/\[\d+\/24\] GPU 2 to GPU/);
});

test('pidfd that is refused is unavailable and information, not a failed pair', async () => {
  const { code, json } = await runCliJson(['doctor', '--demo', '--gpus', '0,1'], { env, shell: WITHOUT_PIDFD });
  expect([code, json.verdict, grave(json)]).toEqual([0, 'healthy', []]);
  expect(json.matrix.filter(({ transport }) => transport === 'pidfd')).toMatchObject(
    Array(2).fill({ outcome: 'unavailable', error: { call: 'pidfd_getfd', code: 'EPERM' } }),
  );
  expect(json.findings.filter(({ cause }) => cause === 'pidfd-denied')).toMatchObject([{ confidence: 'confirmed' }]);
});

test('with no driver at all it checks the host, and cannot tell', async ({ skip }) => {
  const { code, json } = await runCliJson(['doctor', '--no-pairs'], { env });
  skip(json.driver.state !== 'absent', 'this machine has an NVIDIA driver');
  expect([code, json.verdict, json.emulated, grave(json)]).toEqual([3, 'unknown', false, []]);
  const { stdout } = await runCli(['doctor'], { env });
  expect(stdout).toContain('no GPU was tested: no NVIDIA driver is installed.');
  expect(stdout).toMatch(/^ok +TMPDIR/m);
});

test.each([
  [['--gpus', '0,9'], 'no GPU 9'],
  [['--gpus', 'all'], 'whole number'],
  [['--timeout', '0'], 'more than 0'],
])('%j is bad usage', async (flags, said) => {
  const run = await runCli(['doctor', '--demo', 'single', ...flags], { env });
  expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(said) });
});

test('Ctrl-C in a hung copy leaves no process and no file', async () => {
  const TMPDIR = scratchFolder();
  const flags = ['--demo', 'p2p-hang', '--gpus', '1,2', '--timeout', '600', '--json'];
  const { child, done } = startCli(['doctor', ...flags], { env: { ...env, TMPDIR } });
  await expect.poll(() => readdirSync(TMPDIR, { recursive: true }).join()).toContain('rank_2.sock');
  expect(ranksOf(child.pid)).toHaveLength(2);
  child.kill('SIGINT');
  const { code, stdout } = await done;
  expect([code, JSON.parse(stdout).summary]).toEqual([3, expect.stringContaining('cancelled')]);
  expect([ranksOf(child.pid), readdirSync(TMPDIR)]).toEqual([[], []]);
});

describe('a GPU that a job is on', () => {
  async function withJob() {
    const workstation = workstationForTest('single');
    const job = startCudaPuppet(workstation.env);
    await job.init();
    await job.retainPrimaryContext(0);
    return { job, options: { env: { ...workstation.env, ...env } }, used: () => workstation.contextsCreated() > 1 };
  }

  test('is left alone when nobody can be asked, whatever is piped in, and used with --yes', async () => {
    const { job, options, used } = await withJob();
    const left = await runCli(['doctor'], { ...options, input: 'y\n' });
    expect([left.code, used()]).toEqual([3, false]);
    expect(left.stdout).toContain(`in use by pid ${job.pid}.\nPass --yes`);
    expect([(await runCli(['doctor', '--yes'], options)).code, used()]).toEqual([0, true]);
  });

  test.each([
    ['y', 'y\n', 0, true],
    ['Enter', '\n', 3, false],
    ['Ctrl-D', '\x04', 3, false],
  ])('is asked about on a terminal: %s', async (_, input, code, tested) => {
    const { options, used } = await withJob();
    const run = await runCli(['doctor'], { ...options, input, shell: ON_A_TERMINAL });
    expect(run.stdout).toContain('[y/N]');
    expect([run.code, used()]).toEqual([code, tested]);
  });

  test('is left alone when the question is interrupted', async () => {
    const { options, used } = await withJob();
    const typist = `exec < <(until [ -e "$ASKED" ]; do sleep 0.1; done; printf '\\003'); ${ON_A_TERMINAL}`;
    const ASKED = `${scratchFolder()}/asked`;
    const { output, done } = startCli(['doctor'], { env: { ...options.env, ASKED }, shell: typist });
    await expect.poll(() => output.stdout).toContain('[y/N]');
    writeFileSync(ASKED, '');
    expect(await done).toMatchObject({ code: 3, stdout: expect.stringContaining('cancelled') });
    expect(used()).toBe(false);
  });
});
