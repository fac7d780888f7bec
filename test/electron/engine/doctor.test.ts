import { describe, expect, test } from 'vitest';
import { DoctorResult } from '../../../electron/api/doctor';
import { runDoctor } from '../../../electron/engine/doctor/doctor';
import { writeTree } from '../../support/file-tree';
import { acsConfig } from '../../support/host-fixture';
import { workstationForTest } from '../../support/workstation';

const run = async ({ env }, options = {}) =>
  DoctorResult.parse(
    await runDoctor({ env: { ...env, IPCSCOPE_WATCH_PID: String(process.pid) }, useBusyGpus: false, ...options }),
  );
const grave = ({ findings }) => findings.filter(({ severity }) => severity !== 'info').map(({ cause }) => cause);
const information = ({ findings }) => findings.filter(({ severity }) => severity === 'info').map(({ cause }) => cause);
const cells = ({ matrix }, transport) => matrix.filter((cell) => cell.transport === transport);
const outcomes = (result, transport) => [...new Set(cells(result, transport).map(({ outcome }) => outcome))];

describe('a healthy workstation gets no error or warning', () => {
  test.each([
    ['single', 1, ['fabric-unsupported']],
    ['pcie-4', 12, ['fabric-unsupported']],
    ['no-imex', 12, ['imex-channel-missing']],
    ['nvswitch-8', 56, []],
  ])('%s', async (name, pairs, named) => {
    const result = await run(workstationForTest(name));
    expect(result).toMatchObject({ verdict: 'healthy', emulated: true, workstation: name, skipped: [] });
    expect(grave(result)).toEqual([]);
    expect(information(result).filter((cause) => /fabric|imex|p2p/.test(cause))).toEqual(named);
    expect(result.matrix).toHaveLength(pairs * 4);
    for (const transport of ['posix-fd', 'legacy-ipc']) expect(outcomes(result, transport)).toEqual(['verified']);
    expect(outcomes(result, 'fabric')).toEqual([named.length ? 'unavailable' : 'verified']);
    expect(cells(result, 'fabric')[0].advertised).toBe(!named.includes('fabric-unsupported'));
    expect(result.checks.filter(({ state }) => state === 'unknown' || state === 'crashed')).toEqual([]);
  });

  test('P2P only inside each NUMA node is information', async () => {
    const result = await run(workstationForTest('pcie-16'), { gpus: [6, 7, 8, 15] });
    expect(result).toMatchObject({ verdict: 'healthy', summary: expect.stringContaining('4 of 12') });
    expect(information(result)).toContain('p2p-unsupported');
    for (const { from, to, outcome } of cells(result, 'legacy-ipc')) {
      expect(outcome).toBe(from >> 3 === to >> 3 ? 'verified' : 'unavailable');
    }
  });

  test('no P2P is one piece of information', async () => {
    const result = await run(workstationForTest('geforce-2'));
    expect(result.verdict).toBe('healthy');
    expect(result.findings.filter(({ cause }) => cause === 'p2p-unsupported')).toMatchObject([
      { severity: 'info', gpus: [0, 1] },
    ]);
    expect(cells(result, 'posix-fd')).toMatchObject(Array(2).fill({ advertised: false, outcome: 'unavailable' }));
  });
});

describe('broken P2P', () => {
  test('corruption is data-mismatch, and only verified pairs have a speed', async () => {
    const result = await run(workstationForTest('p2p-corrupt'));
    expect(grave(result)).toEqual(['data-mismatch']);
    expect(result.findings[0].alternatives).toContain('p2p-blocked-iommu-acs');
    expect(result.summary).toContain('8 of 12 ordered pairs');
    expect(result.findings[0].fixes.map(({ command }) => command)).not.toContain('ipcscope doctor');
    for (const cell of cells(result, 'posix-fd')) {
      const acrossNodes = cell.from >> 1 !== cell.to >> 1;
      expect(cell).toMatchObject({ advertised: true, outcome: acrossNodes ? 'corrupt' : 'verified' });
      expect([cell.bytesPerSecond > 0, cell.expectedBytesPerSecond > 0]).toEqual([!acrossNodes, !acrossNodes]);
    }
  });

  test('a hang is peer-stalled, and the other pairs are still tested', async () => {
    const result = await run(workstationForTest('p2p-hang'), { gpus: [0, 1, 2], timeoutSeconds: 2 });
    expect(grave(result)).toEqual(['peer-stalled']);
    expect(result.findings[0].alternatives).toContain('p2p-blocked-iommu-acs');
    for (const { from, to, outcome } of cells(result, 'posix-fd'))
      expect(outcome).toBe(from + to === 1 ? 'verified' : 'hung');
  });

  test('the IOMMU leads over corruption once /sys shows translation', async () => {
    const workstation = workstationForTest('p2p-corrupt');
    workstation.setIommu('DMA');
    const result = await run(workstation);
    expect(grave(result)).toEqual(['p2p-blocked-iommu-acs', 'data-mismatch']);
    expect(result.findings[0].evidence.join()).toContain('IOMMU group type DMA');
  });

  test('ACS leads over a hang once /sys shows redirection, and the fix names the bridge', async () => {
    const workstation = workstationForTest('p2p-hang');
    const [bridge] = (await run(workstation, { pairs: false })).gpus[1].bridges;
    writeTree(workstation.env.IPCSCOPE_SYSROOT, { [`sys/bus/pci/devices/${bridge}/config`]: acsConfig(0xd) });
    const result = await run(workstation, { gpus: [1, 2], timeoutSeconds: 2 });
    expect(grave(result)).toEqual(['p2p-blocked-iommu-acs', 'peer-stalled']);
    expect(JSON.stringify(result.findings[0].fixes)).toContain(bridge);
  });

  test('translation that does no harm is no finding', async () => {
    const workstation = workstationForTest('pcie-4');
    workstation.setIommu('DMA');
    expect(information(await run(workstation, { gpus: [0, 1] }))).not.toContain('p2p-blocked-iommu-acs');
  });
});

describe('what was not tested is not healthy', () => {
  test('with no driver the host is still checked', async () => {
    const workstation = workstationForTest('single');
    workstation.setDriver('unloaded');
    const result = await run(workstation);
    expect(result).toMatchObject({ verdict: 'unknown', matrix: [] });
    expect(information(result)).toContain('driver-missing');
    expect(result.checks.find(({ id }) => id === 'temp-dir').state).toBe('pass');
  });

  test.each([
    ['in MIG mode', (workstation) => workstation.setMig(3, true)],
    [
      'hidden by CUDA_VISIBLE_DEVICES',
      ({ env }) => Object.assign(env, { CUDA_DEVICE_ORDER: 'PCI_BUS_ID', CUDA_VISIBLE_DEVICES: '2,0,1' }),
    ],
  ])('a GPU %s is left out', async (reason, spoil) => {
    const workstation = workstationForTest('pcie-4');
    spoil(workstation);
    const result = await run(workstation);
    expect(result).toMatchObject({ verdict: 'unknown', skipped: [{ gpu: 3, reason }] });
    expect(cells(result, 'posix-fd').map(({ outcome }) => outcome)).toEqual(Array(6).fill('verified'));
  });

  test('a cancelled run says so', async () => {
    const controller = new AbortController();
    const onProgress = (done) => done > 0 && controller.abort();
    const result = await run(workstationForTest('pcie-4'), { signal: controller.signal, onProgress });
    expect(result).toMatchObject({ verdict: 'unknown', summary: expect.stringContaining('cancelled') });
  });
});

test.each([
  ['fabric-manager-not-ready', (workstation) => workstation.failCudaInit(802)],
  ['driver-lib-mismatch', (workstation) => workstation.failCudaInit(803)],
  ['driver-lib-mismatch', (workstation) => workstation.setDriver('mismatch')],
  ['gpu-lost', (workstation) => workstation.loseGpu(1)],
  ['xid-nvlink-fault', (workstation) => workstation.setNvLink(0, 3, false)],
])('%s is found once (%#)', async (cause, spoil) => {
  const workstation = workstationForTest('nvswitch-8');
  spoil(workstation);
  expect(grave(await run(workstation, { gpus: [0, 1] }))).toEqual([cause]);
});

test('without the pairs it makes no context', async () => {
  const workstation = workstationForTest('pcie-4');
  expect(await run(workstation, { pairs: false })).toMatchObject({
    matrix: [],
    summary: expect.stringContaining('not tested'),
  });
  expect(workstation.contextsCreated()).toBe(0);
});
