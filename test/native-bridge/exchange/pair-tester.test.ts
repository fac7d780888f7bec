import { mkdtempSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readStatus } from '../../../electron/engine/status';
import { testPairs } from '../../../native-bridge/exchange/pair-tester';
import { scratchFolder } from '../../support/cli';
import { startCudaPuppet } from '../../support/cuda-puppet';
import { ranksOf } from '../../support/doctor';
import { workstationForTest } from '../../support/workstation';

async function bench(name, indices) {
  const workstation = workstationForTest(name);
  const env = { ...workstation.env, TMPDIR: scratchFolder() };
  const gpus = (await readStatus(env, { pid: process.pid })).gpus.filter(({ index }) => indices.includes(index));
  return { workstation, env, gpus, run: (options = {}) => testPairs({ env, gpus, timeoutSeconds: 30, ...options }) };
}

const notVerified = (tests) =>
  tests
    .filter(({ transport, outcome }) => transport !== 'fabric' && transport !== 'pidfd' && outcome !== 'verified')
    .map(({ from, to, transport, outcome }) => `${from}>${to} ${transport} ${outcome}`);

test('one process on each GPU serves all its pairs, and nothing is left', async () => {
  const { workstation, env, run } = await bench('nvswitch-8', [1, 4, 6]);
  const steps = [];
  const tests = await run({ onProgress: (done, total) => steps.push(`${done}/${total}`) });
  expect(tests).toHaveLength(24);
  expect(notVerified(tests)).toEqual([]);
  expect(steps.at(-1)).toBe('23/24');
  expect(workstation.contextsCreated()).toBe(3);
  expect([ranksOf(process.pid), readdirSync(env.TMPDIR)]).toEqual([[], []]);
});

test('a hung pair is killed, and not tried over the other transports', async () => {
  const { run } = await bench('p2p-hang', [1, 2]);
  const tests = await run({ timeoutSeconds: 2 });
  expect(tests.map(({ outcome }) => outcome).join(' ')).toBe(
    Array(2).fill('hung untested untested untested').join(' '),
  );
  expect(tests[0].error).toMatchObject({ rank: 2, phase: 'verify', kind: 'timeout' });
  expect(ranksOf(process.pid)).toEqual([]);
});

test('an owner that dies fails one pair, and is replaced', async () => {
  const { run } = await bench('pcie-4', [0, 1, 2]);
  const onProgress = (done) => done === 1 && process.kill(ranksOf(process.pid)[0], 'SIGKILL');
  expect(notVerified(await run({ onProgress }))).toEqual(['0>2 posix-fd crashed']);
});

test('a GPU that a job has filled is untested, not broken', async () => {
  const { env, gpus, run } = await bench('nvswitch-8', [0, 1, 2]);
  const job = startCudaPuppet({ ...env, CUDA_VISIBLE_DEVICES: gpus[2].uuid });
  await job.init();
  await job.setCurrentContext(await job.retainPrimaryContext(0));
  await job.memAlloc((await job.memGetInfo()).freeBytes - 2 ** 24);
  const tests = (await run()).filter(({ transport }) => transport === 'posix-fd');
  for (const { from, to, outcome, error } of tests) {
    const full = from === 2 || to === 2;
    expect([outcome, error?.code]).toEqual(full ? ['untested', 'CUDA_ERROR_OUT_OF_MEMORY'] : ['verified', undefined]);
  }
});

test('a TMPDIR too long for a socket fails no pair', async () => {
  const { env, run } = await bench('single', [0]);
  env.TMPDIR = mkdtempSync(`${env.TMPDIR}/${'x'.repeat(100)}`);
  expect(notVerified(await run())).toEqual([]);
});
