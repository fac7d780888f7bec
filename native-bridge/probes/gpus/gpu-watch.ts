import type { Reading, Unread } from '../../evidence/reading';
import { errorCode, ok, unread } from '../../evidence/values';
import type { Nvml } from '../../ffi/nvml';
import { unreadFrom } from './driver-reading';
import { nvlinkRateReader, nvlinkReader } from './nvlink-readers';
import type { NvmlGpu } from './nvml-protocol';
import { readPciPlace } from './pci-place';

const EVERY_SAMPLE = ['memory', 'loadPercent', 'temperatureC', 'powerWatts', 'processes', 'nvlinks', 'nvlinkRates'] as const;
/** These seldom change. */
const EVERY_FEW_SAMPLES = ['bar1', 'mig', 'ecc', 'pcie', 'fabric'] as const;
const FEW = 5;
const FIELDS = ['serial', ...EVERY_SAMPLE, ...EVERY_FEW_SAMPLES, 'pcieRates'] as const;
type Field = (typeof FIELDS)[number];

export interface GpuWatch {
  /** Absent for a GPU that could not be opened. */
  device?: bigint;
  /** What has changed since the last call. */
  sample(): Partial<NvmlGpu>;
  /** Takes tens of milliseconds. Its result goes with the next sample. */
  measurePcieRates(): void;
}

const isLoss = (error: unknown) => errorCode(error) === 'NVML_ERROR_GPU_IS_LOST';

const allUnread = (why: Unread) => Object.fromEntries(FIELDS.map((field) => [field, why])) as Record<Field, Unread>;

function watchOpenGpu(nvml: Nvml, index: number, env: NodeJS.ProcessEnv): GpuWatch {
  const device = nvml.device(index);
  const busId = nvml.busId(device);
  let changes: Partial<NvmlGpu> = {
    index,
    uuid: nvml.uuid(device),
    name: nvml.name(device),
    busId,
    lost: false,
    ...readPciPlace(env, busId),
    ...allUnread(unread('untested', 'Not measured yet')),
  };
  const stateful = { nvlinks: nvlinkReader(nvml, device), nvlinkRates: nvlinkRateReader(nvml, device) };
  const unsupported = new Set<Field>();
  const lastSent = new Map<Field, string>();
  let lost = false;
  let samples = 0;

  function refresh(field: Field): void {
    if (lost || unsupported.has(field)) return;
    let reading: Reading<unknown>;
    try {
      reading = field === 'nvlinks' || field === 'nvlinkRates' ? stateful[field]() : ok(nvml[field](device));
    } catch (error) {
      reading = unreadFrom(error);
      lost = isLoss(error);
      if (lost) return void Object.assign(changes, { lost }, allUnread(reading));
    }
    if (reading.state === 'unsupported') unsupported.add(field);
    const text = JSON.stringify(reading);
    if (text !== lastSent.get(field)) Object.assign(changes, { [field]: reading });
    lastSent.set(field, text);
  }

  refresh('serial');
  return {
    device,
    sample() {
      EVERY_SAMPLE.forEach(refresh);
      if (samples++ % FEW === 0) EVERY_FEW_SAMPLES.forEach(refresh);
      const taken = changes;
      changes = {};
      return taken;
    },
    measurePcieRates: () => refresh('pcieRates'),
  };
}

/** NVML counts a GPU that is lost or forbidden, but will not even say what it is. */
function watchUnopenedGpu(index: number, error: unknown): GpuWatch {
  const why = unreadFrom(error);
  const gpu: NvmlGpu = {
    index,
    uuid: '',
    name: 'Unknown GPU',
    busId: '',
    lost: isLoss(error),
    bridges: [],
    numaNode: why,
    ...allUnread(why),
  };
  const unsent = [gpu];
  return { sample: () => unsent.pop() ?? {}, measurePcieRates() {} };
}

export function watchGpu(nvml: Nvml, index: number, env: NodeJS.ProcessEnv): GpuWatch {
  try {
    return watchOpenGpu(nvml, index, env);
  } catch (error) {
    return watchUnopenedGpu(index, error);
  }
}
