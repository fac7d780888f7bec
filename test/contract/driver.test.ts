// What ipcscope relies on a driver to do. It must hold for the emulator and for real hardware alike, so it asserts
// only documented behaviour, and never which CUresult a refusal gives.
import { describe, expect, test } from 'vitest';
import { runExchangeTest } from '../../electron/engine/exchange/exchange';
import { valueOf } from '../../native-bridge/evidence/values';
import { queryCuda } from '../../native-bridge/probes/gpus/cuda-query';
import { readGpus } from '../../native-bridge/probes/gpus/sampler';
import { machineUnderTest, REAL } from './machine';

const MIB = 2 ** 20;
const causesOf = ({ findings }) => findings.map(({ cause }) => cause);

/** Two ranks on the first GPU, unless the request says otherwise. */
async function exchange(request, machine?) {
  const { env, gpus } = machine ?? (await machineUnderTest());
  return runExchangeTest({ ranks: 2, handles: 3, memory: 'gpu', gpus: [gpus[0].index], ...request }, { env });
}

function expectVerified(result, transfers = 6) {
  expect(result.exchange.errors).toEqual([]);
  expect(result.exchange.transfers).toEqual({ expected: transfers, verified: transfers });
  expect(result).toMatchObject({ verdict: 'healthy', emulated: !REAL });
}

describe('devices', () => {
  test('NVML knows each CUDA device by its UUID', async () => {
    const { devices, gpus, snapshot } = await machineUnderTest();
    expect(snapshot.driver).toMatchObject({ state: 'ok', version: expect.stringMatching(/^\d+\.\d+/) });
    expect(gpus.map(({ uuid }) => uuid).sort()).toEqual(devices.map(({ uuid }) => uuid).sort());
    for (const gpu of gpus) {
      expect(gpu.busId).toMatch(/^[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.\d$/);
      const failed = Object.entries(gpu).filter(([, reading]) => reading?.state === 'failed');
      expect(failed).toEqual([]);
    }
  });

  test('CUDA_VISIBLE_DEVICES selects by UUID, and hides all when empty', async () => {
    const { env, devices } = await machineUnderTest();
    const { uuid } = devices.at(-1);
    expect(await queryCuda({ ...env, CUDA_VISIBLE_DEVICES: uuid })).toMatchObject({ devices: [{ ordinal: 0, uuid }] });
    expect(await queryCuda({ ...env, CUDA_VISIBLE_DEVICES: '' })).toMatchObject({ code: 'CUDA_ERROR_NO_DEVICE' });
  });
});

describe.each(['posix-fd', 'legacy-ipc'])('%s', (transport) => {
  test('shares memory within one GPU', async () => expectVerified(await exchange({ transport })));

  test('shares memory between GPUs that advertise P2P', async ({ skip }) => {
    const machine = await machineUnderTest();
    skip(!machine.peers, 'no two GPUs here advertise P2P');
    expectVerified(await exchange({ transport, gpus: machine.peers, sizeBytes: 10 * MIB }, machine));
  });

  test('shows the importer the owner’s own bytes, down to one wrong one', async () => {
    const result = await exchange({ transport, fault: { name: 'corrupt', rank: 1 } });
    expect(causesOf(result)).toEqual(['data-mismatch']);
    expect(result.exchange.errors).toMatchObject([{ rank: 0, peer: 1, offset: 1234 }]);
  });
});

test('pidfd shares memory, where siblings may take one another’s fds', async ({ skip }) => {
  const result = await exchange({ transport: 'pidfd' });
  skip(/^pidfd-/.test(causesOf(result)[0]), 'this host does not allow pidfd_getfd between siblings');
  expectVerified(result);
});

test('auto takes FABRIC exactly when every rank can export it', async () => {
  const machine = await machineUnderTest();
  const auto = await exchange({}, machine);
  expectVerified(auto);
  const exported = auto.exchange.ranks.every(({ fabric }) => fabric.exported);
  expect(auto.exchange.transport).toBe(exported ? 'fabric' : 'posix-fd');
  expect((await exchange({ transport: 'fabric' }, machine)).verdict).toBe(exported ? 'healthy' : 'failing');
});

test('a size is rounded up to the granularity', async () => {
  const result = await exchange({ transport: 'posix-fd', sizeBytes: 4097 });
  expectVerified(result);
  expect(result.exchange.sizeBytes).toBeGreaterThan(4097);
  expect(result.exchange.sizeBytes % 4096).toBe(0);
});

test('an fd that is no exported memory does not import', async () => {
  const result = await exchange({ fault: { name: 'foreign-fd', rank: 1 } });
  expect(causesOf(result)).toEqual(['import-failed']);
  expect(result.exchange.errors[0].message).toMatch(/^cuMemImportFromShareableHandle\(rank=1, POSIX_FD\): /);
});

test('a full fd table drops an exported fd', async () => {
  const result = await exchange({ fault: { name: 'fd-limit', rank: 1 } });
  expect(causesOf(result)).toEqual(['fd-limit']);
  expect(result.exchange.errors[0].message).toBe('expected one fd, got header=1, ancillary=0');
});

test('a killed rank’s GPU memory comes back', async ({ skip }) => {
  const machine = await machineUnderTest();
  const [{ index, memory }] = machine.gpus;
  skip(!valueOf(memory), 'NVML does not give this GPU’s memory');
  const result = await exchange({ sizeBytes: 32 * MIB, fault: { name: 'crash', rank: 1 } }, machine);
  expect(causesOf(result)).toEqual(['peer-died']);
  const used = async () => valueOf((await readGpus(machine.env)).gpus[index].memory).usedBytes;
  await expect.poll(used).toBeLessThan(valueOf(memory).usedBytes + 32 * MIB);
});
