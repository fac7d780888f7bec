import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attempt, valueOf } from '../../../../native-bridge/evidence/values';
import { readGpus } from '../../../../native-bridge/probes/gpus/sampler';
import { SAMPLER_TIMINGS, startAllowanceMs } from '../../../../native-bridge/probes/gpus/timings';
import { startCli } from '../../../support/cli';
import { samplerForTest, workerPids } from '../../../support/gpu-sampler';
import { workstationForTest } from '../../../support/workstation';

const IMPATIENT = { waitMs: 20, hungMs: 200 };
const UNKNOWN = 999;

const stateOf = ({ driver }) => driver.state;
const lostOf = ({ gpus }) => gpus.map(({ lost }) => lost);

async function watch(timings?) {
  const workstation = workstationForTest('geforce-2');
  return { ...workstation, ...(await samplerForTest(workstation.env, timings)) };
}

test('a hung driver shows with its last values, and the same worker resumes', async () => {
  const { first, setDriver, until } = await watch(IMPATIENT);
  const workers = workerPids();
  expect(workers).toHaveLength(1);
  setDriver('hung');
  await until((snapshot) => snapshot).toMatchObject({
    driver: { state: 'hung', version: first.driver.version, reason: expect.stringContaining('no answer') },
    gpus: first.gpus.map(({ uuid, memory }) => ({ uuid, memory })),
  });
  setDriver('ok');
  await until(stateOf).toBe('ok');
  expect(workerPids()).toEqual(workers);
});

test('a worker that stays hung gives way to one other', async () => {
  const { setDriver, until, calls } = await watch({ ...IMPATIENT, replaceMs: 200 });
  const [stuck] = workerPids();
  setDriver('hung');
  await until((snapshot) => [stateOf(snapshot), calls().nvmlInit_v2]).toEqual(['hung', 2]);
  expect(workerPids()).toHaveLength(1);
  expect(workerPids()).not.toContain(stuck);
  setDriver('ok');
  await until(stateOf).toBe('ok');
});

test('a driver that is hung from the start ends even a thorough sample', async () => {
  const { env, setDriver } = workstationForTest('single');
  setDriver('hung');
  const { first, until } = await samplerForTest(env, { waitMs: 20, hungAtStartMs: 300 });
  expect(first).toMatchObject({ driver: { state: 'hung' }, gpus: [] });
  setDriver('ok');
  await until(({ gpus }) => gpus[0]?.cuda.state).toBe('ok');
});

test('a driver gets longer to start for each GPU that it must wake', () => {
  const { env } = workstationForTest('single');
  expect(startAllowanceMs(env, SAMPLER_TIMINGS)).toBe(10_000);
  for (const busId of ['a', 'b'])
    mkdirSync(join(env.IPCSCOPE_SYSROOT, 'proc/driver/nvidia/gpus', busId), { recursive: true });
  expect(startAllowanceMs(env, SAMPLER_TIMINGS)).toBe(16_000);
});

test('an unloaded, mismatched, forbidden and reloaded driver each show in turn', async () => {
  const { setDriver, failCall, until, calls } = await watch();
  setDriver('unloaded');
  await until((snapshot) => snapshot).toMatchObject({ driver: { state: 'not-loaded' }, gpus: [], pairs: [] });
  setDriver('mismatch');
  await until(stateOf).toBe('mismatch');
  failCall('nvmlInit_v2', 4);
  setDriver('ok');
  await until(stateOf).toBe('denied');
  failCall('', 0);
  await until((snapshot) => [stateOf(snapshot), lostOf(snapshot), calls().cuInit]).toEqual(['ok', [false, false], 2]);
});

test('a driver restarted between two samples is noticed', async () => {
  const { restartDriver, sample, until } = await watch();
  restartDriver();
  expect((await sample()).driver).toMatchObject({ state: 'failed', reason: expect.stringContaining('restarted') });
  await until(stateOf).toBe('ok');
});

test('a worker that crashes is named and replaced', async () => {
  const { until } = await watch({ firstRetryMs: 500, longestRetryMs: 500 });
  process.kill(workerPids()[0], 'SIGKILL');
  await until(({ driver }) => driver.reason).toBe('The process that reads NVML was killed by SIGKILL');
  await until(stateOf).toBe('ok');
});

test('a lost GPU keeps its name through new sessions, which leave libcuda alone, and comes back', async () => {
  const { first, loseGpu, restartDriver, sample, until, calls } = await watch({ replaceMs: 0 });
  const { uuid, name, busId } = first.gpus[1];
  const expected = [{ lost: false }, { uuid, name, busId, lost: true, memory: { state: 'failed' } }];
  loseGpu(1);
  expect((await sample()).gpus).toMatchObject(expected);
  await until(() => calls().nvmlInit_v2).toBeGreaterThan(3);
  expect((await sample()).gpus).toMatchObject(expected);
  expect(calls().cuInit).toBeLessThanOrEqual(2);
  restartDriver();
  await until(lostOf).toEqual([false, false]);
});

test.each([
  [UNKNOWN, true, 'failed'],
  [4, false, 'denied'],
])('a GPU that cannot be opened, with result %i, is lost: %s', async (result, lost, state) => {
  const { env, failCall } = workstationForTest('single');
  failCall('nvmlDeviceGetHandleByIndex_v2', result);
  expect((await readGpus(env)).gpus).toMatchObject([{ index: 0, lost, memory: { state } }]);
});

test('a cuInit that fails is tried again', async () => {
  const { env, failCudaInit } = workstationForTest('single');
  failCudaInit(UNKNOWN);
  const { first, until } = await samplerForTest(env);
  expect(first.gpus[0].cuda).toEqual({ state: 'failed', reason: 'cuInit: CUDA_ERROR_UNKNOWN' });
  failCudaInit(0);
  await until(({ gpus }) => gpus[0].cuda.state).toBe('ok');
});

test('aborting a read of a hung driver ends it and its worker', async () => {
  const { env, setDriver, calls } = workstationForTest('single');
  setDriver('hung');
  const abort = new AbortController();
  const reading = readGpus(env, { signal: abort.signal });
  await expect.poll(() => calls().nvmlInit_v2).toBe(1);
  abort.abort();
  expect(stateOf(await reading)).toBe('starting');
  expect(workerPids()).toEqual([]);
});

test('a stopped sampler starts no worker', async () => {
  const { stop, sample } = await watch();
  await stop();
  await sample();
  expect(workerPids()).toEqual([]);
});

test('a worker inside a hung driver dies with its parent', async () => {
  const { env, setDriver, calls } = workstationForTest('single');
  setDriver('hung');
  const { child } = startCli(['status', '--watch'], { env });
  await expect.poll(() => calls().nvmlInit_v2).toBe(1);
  const workers = workerPids(child.pid);
  expect(workers).toHaveLength(1);
  child.kill('SIGKILL');
  await expect.poll(() => valueOf(attempt(() => readFileSync(`/proc/${workers[0]}/cmdline`, 'utf8')))).toBeFalsy();
});
