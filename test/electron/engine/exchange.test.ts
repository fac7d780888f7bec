import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { conclude } from '../../../electron/diagnosis/conclude';
import { judgeExchange } from '../../../electron/diagnosis/rules/exchange/judge-exchange';
import { runExchangeTest } from '../../../electron/engine/exchange/exchange';
import { Phase } from '../../../native-bridge/evidence/exchange';
import { FAULT_NAMES } from '../../../native-bridge/evidence/constants';
import { TRANSPORTS } from '../../../native-bridge/evidence/transports';
import { isAlive } from '../../../native-bridge/probes/system';
import { scratchFolder } from '../../support/cli';
import { FAULTS } from '../../support/faults';
import { workstationForTest } from '../../support/workstation';

const causesOf = ({ findings }) => findings.map(({ cause }) => cause);
const on = (name, request) => runExchangeTest(request, { env: workstationForTest(name).env });

describe.each(['host', 'gpu'])('on %s memory', (memory) => {
  test.each(FAULT_NAMES)('%s is named from its evidence, and leaves nothing behind', async (name) => {
    const TMPDIR = scratchFolder();
    const env = { ...(memory === 'gpu' ? workstationForTest('pcie-4').env : process.env), TMPDIR };
    const timeoutSeconds = name === 'stall' ? 2 : 60;
    const request = { ranks: 3, handles: 2, memory, fault: { name, rank: 1 }, timeoutSeconds };
    const { exchange, findings, verdict } = await runExchangeTest(request, { env });

    const { cause, message } = FAULTS[name];
    expect(verdict).toBe('failing');
    expect(findings).toMatchObject([{ cause, severity: 'error', confidence: 'confirmed' }]);
    expect(findings[0].ranks.at(-1)).toBe(1);
    expect(findings[0].atFault).toEqual([1]);
    const said = exchange.errors.map((error) => error.message);
    if (message) expect(said).toContainEqual(message instanceof RegExp ? expect.stringMatching(message) : message);
    else expect(said).toEqual([]);
    // The record alone, which does not hold the request, gives the same cause.
    expect(conclude(judgeExchange(JSON.parse(JSON.stringify(exchange))))[0].cause).toBe(cause);

    expect(exchange.ranks.filter(({ leakedFds }) => leakedFds)).toEqual([]);
    expect(exchange.ranks.filter(({ pid }) => isAlive(pid))).toEqual([]);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

test.for(TRANSPORTS)('GPU memory verifies 96 of 96 over %s', async (transport, { skip }) => {
  const result = await on('nvswitch-8', { ranks: 4, handles: 8, transport });
  skip(causesOf(result).includes('pidfd-denied'), 'this host does not allow pidfd_getfd between siblings');
  expect(result).toMatchObject({ verdict: 'healthy', emulated: true, exchange: { transport, memory: 'gpu' } });
  expect(result.exchange.transfers).toEqual({ expected: 96, verified: 96 });
  expect(result.exchange.ranks.map(({ gpu, leakedFds }) => [gpu, leakedFds])).toEqual([0, 1, 2, 3].map((n) => [n, 0]));
});

test('every phase of every rank is timed, in order', async () => {
  const { exchange } = await runExchangeTest({ ranks: 2, memory: 'host' }, process);
  for (const { phases } of exchange.ranks) {
    expect(phases.map(({ phase }) => phase)).toEqual(Phase.options);
    const times = phases.flatMap(({ startMs, endMs }) => [startMs, endMs]);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
  }
});

describe('auto', () => {
  test('takes FABRIC when every rank exports it', async () => {
    expect((await on('nvswitch-8', { ranks: 2 })).exchange.transport).toBe('fabric');
  });

  test('takes POSIX fds when FABRIC is only advertised, and records each rank’s reason', async () => {
    const { exchange, verdict } = await on('no-imex', { ranks: 2 });
    expect([verdict, exchange.transport]).toEqual(['healthy', 'posix-fd']);
    const fabric = { exported: false, reason: 'cuMemCreate: CUDA_ERROR_NOT_PERMITTED' };
    expect(exchange.ranks).toMatchObject([{ fabric }, { fabric }]);
  });

  test('takes host memory when there is no GPU, but not when the driver is broken', async () => {
    const workstation = workstationForTest('single');
    const hidden = await runExchangeTest({ ranks: 2 }, { env: { ...workstation.env, CUDA_VISIBLE_DEVICES: '' } });
    expect([hidden.verdict, hidden.exchange.memory]).toEqual(['healthy', 'host']);
    workstation.failCudaInit(802);
    expect(causesOf(await runExchangeTest({}, workstation))).toEqual(['fabric-manager-not-ready']);
  });
});

test('ranks share the only GPU', async () => {
  const { exchange, verdict } = await on('single', { ranks: 3 });
  expect([verdict, ...exchange.ranks.map(({ gpu }) => gpu)]).toEqual(['healthy', 0, 0, 0]);
});

test('no P2P is information until the operator names those GPUs', async () => {
  const ordinary = await on('geforce-2', { ranks: 2 });
  expect(ordinary).toMatchObject({ verdict: 'healthy', findings: [{ cause: 'p2p-unsupported', severity: 'info' }] });
  const named = await on('geforce-2', { gpus: [0, 1] });
  expect(named).toMatchObject({ verdict: 'failing', findings: [{ cause: 'p2p-unsupported', gpus: [0, 1] }] });
});

test.each([
  ['no-imex', 'imex-channel-missing'],
  ['single', 'fabric-unsupported'],
])('FABRIC that was asked for on %s gives %s, and blames no rank', async (name, cause) => {
  expect(await on(name, { ranks: 2, transport: 'fabric' })).toMatchObject({
    verdict: 'failing',
    summary: expect.stringContaining('unavailable'),
    findings: [{ cause, atFault: [] }],
  });
});

test.each([
  ['p2p-corrupt', 'data-mismatch'],
  ['p2p-hang', 'peer-stalled'],
])('%s gives %s, and the IOMMU leads once /sys bears it out', async (name, cause) => {
  const workstation = workstationForTest(name);
  const run = () => runExchangeTest({ gpus: [0, 2], handles: 1, timeoutSeconds: 2 }, workstation);
  workstation.setIommu('identity');
  expect((await run()).findings[0]).toMatchObject({
    cause,
    alternatives: ['p2p-blocked-iommu-acs', 'bar1-p2p-mapping'],
  });
  workstation.setIommu('DMA-FQ');
  expect(causesOf(await run())).toEqual(['p2p-blocked-iommu-acs', cause]);
});

test('a GPU in an exclusive compute mode is named as that', async () => {
  const workstation = workstationForTest('single');
  workstation.failCall('cuDevicePrimaryCtxRetain', 46);
  expect((await runExchangeTest({ ranks: 2 }, workstation)).summary).toMatch(/^GPU 0 takes one process at a time/);
});
