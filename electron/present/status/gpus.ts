// What is shown of the driver and of each GPU.
import type { Driver, Gpu, NvLink } from '../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../native-bridge/evidence/values';
import type { Finding } from '../../api/finding';
import type { Status } from '../../api/status';
import { type Cell, literal, readingCell, stateCell, type Table, toned } from '../cells';
import { formatBytes, formatRate, plural } from '../format';
import { type Context, type Fields, fieldTable, type Surface } from './fields';

/** Why no GPU is shown. */
export const DRIVER_WORDS: Record<Driver['state'], string> = {
  ok: 'The driver shows no GPU',
  starting: 'Waiting for the driver',
  absent: 'No NVIDIA driver',
  'not-loaded': 'The NVIDIA driver is not loaded',
  mismatch: 'The driver and its library differ',
  denied: 'The driver denies access',
  hung: 'The driver is not answering',
  failed: 'The driver failed',
  unknown: 'The driver could not be asked',
};

/** Set while the GPUs on show are the last known ones. */
export const oldValuesWarning = ({ driver, gpus }: Status): string | undefined =>
  gpus.length && driver.state !== 'ok' ? `${DRIVER_WORDS[driver.state]}. These are the last values read.` : undefined;

export const findingsOfGpu = ({ findings }: Status, gpu: Gpu): Finding[] =>
  findings.filter(({ gpus }) => gpus.includes(gpu.index));

export const shortGpuName = ({ name }: Gpu): string => name.replace(/^(NVIDIA |GeForce |Tesla )+| Generation$/g, '');

function nameCell(gpu: Gpu): Cell {
  if (gpu.lost) return stateCell('error', `${shortGpuName(gpu)} (lost)`);
  return shortGpuName(gpu) + (valueOf(gpu.mig) ? ' (MIG)' : '');
}

const usage = (reading: Gpu['memory']) =>
  readingCell(reading, ({ usedBytes, totalBytes }) => `${formatBytes(usedBytes)} / ${formatBytes(totalBytes)}`);

const rates = (reading: Gpu['pcieRates']) =>
  readingCell(reading, (rate) => `${formatRate(rate.txBytesPerSecond)} out, ${formatRate(rate.rxBytesPerSecond)} in`);

/** Both ways and over both kinds of link. A rate takes two samples, so a single look has none. */
function traffic({ pcieRates, nvlinkRates }: Gpu): Cell | undefined {
  const known = [pcieRates, nvlinkRates].flatMap((reading) => valueOf(reading) ?? []);
  const total = known.reduce((sum, each) => sum + each.txBytesPerSecond + each.rxBytesPerSecond, 0);
  return known.length ? formatRate(total) : undefined;
}

function nvlinksCell(links: NvLink[]): Cell {
  if (!links.length) return toned('none', 'muted');
  const words = `${links.filter(({ up }) => up).length}/${links.length} up`;
  const errors = links.flatMap((link) => Object.values(valueOf(link.errors) ?? {})).reduce((a, b) => a + b, 0);
  return errors ? stateCell('warning', `${words}, ${plural(errors, 'error')}`) : words;
}

type GpuFields = Fields<Context & { gpu: Gpu }>;

const TABLES: Surface[] = ['terminal', 'report'];

const NAME_FIELDS: GpuFields = {
  GPU: { label: 'GPU', shownIn: TABLES, cell: ({ gpu }) => String(gpu.index) },
  name: { label: 'Name', shownIn: TABLES, cell: ({ gpu }) => nameCell(gpu) },
};

export const GPU_STATE_FIELDS: GpuFields = {
  memory: { label: 'Memory', shownIn: TABLES, cell: ({ gpu }) => usage(gpu.memory) },
  BAR1: { label: 'BAR1', shownIn: ['report'], cell: ({ gpu }) => usage(gpu.bar1) },
  load: { label: 'Load', shownIn: ['terminal'], cell: ({ gpu }) => readingCell(gpu.loadPercent, (load) => `${load}%`) },
  temp: {
    label: 'Temperature',
    shownIn: ['terminal'],
    cell: ({ gpu }) => readingCell(gpu.temperatureC, (degrees) => `${degrees} °C`),
  },
  power: {
    label: 'Power',
    shownIn: ['terminal'],
    cell: ({ gpu }) => readingCell(gpu.powerWatts, (watts) => `${Math.round(watts)} W`),
  },
  MIG: { label: 'MIG', cell: ({ gpu }) => readingCell(gpu.mig, (on) => (on ? 'On' : 'Off')) },
  ECC: {
    label: 'ECC',
    cell: ({ gpu }) =>
      readingCell(gpu.ecc, (it) =>
        it.enabled ? `On: ${it.corrected} corrected, ${it.uncorrected} uncorrected` : 'Off',
      ),
  },
  Xids: {
    label: 'Xid events',
    cell: ({ gpu, status, when }) =>
      readingCell(status.xids, (events) => {
        const own = events.filter((event) => event.gpu === gpu.index);
        return own.map(({ xid, at }) => `${xid} ${when(at)}`).join(', ') || toned('none since watching began', 'muted');
      }),
  },
  processes: {
    label: 'Processes',
    cell: ({ gpu }) =>
      readingCell(gpu.processes, (all) => all.map(({ pid }) => `pid ${pid}`).join(', ') || toned('none', 'muted')),
  },
};

export const GPU_LINK_FIELDS: GpuFields = {
  PCIe: {
    label: 'PCIe',
    shownIn: TABLES,
    cell: ({ gpu }) => readingCell(gpu.pcie, ({ generation, width }) => `gen${generation} x${width}`),
  },
  'PCIe max': {
    label: 'PCIe max',
    shownIn: ['report'],
    cell: ({ gpu }) => readingCell(gpu.pcie, ({ maxGeneration, maxWidth }) => `gen${maxGeneration} x${maxWidth}`),
  },
  NVLink: { label: 'NVLink', shownIn: TABLES, cell: ({ gpu }) => readingCell(gpu.nvlinks, nvlinksCell) },
  NUMA: { label: 'NUMA node', shownIn: TABLES, cell: ({ gpu }) => readingCell(gpu.numaNode) },
  traffic: { label: 'All traffic', shownIn: ['terminal'], cell: ({ gpu }) => traffic(gpu) },
  'PCIe traffic': { label: 'PCIe traffic', cell: ({ gpu }) => rates(gpu.pcieRates) },
  'NVLink traffic': { label: 'NVLink traffic', cell: ({ gpu }) => rates(gpu.nvlinkRates) },
  fabric: {
    label: 'Fabric',
    cell: ({ gpu }) =>
      readingCell(
        gpu.fabric,
        ({ state, healthy }) => state.replace('-', ' ') + (healthy === false ? ', unhealthy' : ''),
      ),
  },
};

export const GPU_IDENTITY_FIELDS: GpuFields = {
  UUID: { label: 'UUID', shownIn: ['report'], cell: ({ gpu }) => literal(gpu.uuid) },
  bus: { label: 'PCI address', shownIn: ['report'], cell: ({ gpu }) => literal(gpu.busId) },
  serial: { label: 'Serial', cell: ({ gpu }) => readingCell(gpu.serial) },
  ordinal: { label: 'CUDA ordinal', cell: ({ gpu }) => readingCell(gpu.cuda, ({ ordinal }) => String(ordinal)) },
};

const GPU_FIELDS = { ...NAME_FIELDS, ...GPU_STATE_FIELDS, ...GPU_LINK_FIELDS, ...GPU_IDENTITY_FIELDS };

export function gpuTable(context: Context, surface: Surface): Table {
  const subjects = context.status.gpus.map((gpu) => ({ ...context, gpu }));
  return fieldTable(GPU_FIELDS, subjects, surface);
}

export const nvlinkTable = (gpu: Gpu): Table => ({
  head: ['Link', 'State', 'Peer', 'Replay, recovery, CRC'],
  rows: (valueOf(gpu.nvlinks) ?? []).map(({ link, up, peer, peerBusId, errors }) => [
    String(link),
    up ? 'Up' : stateCell('warning', 'Down'),
    peerBusId ? `${peer} ${peerBusId}` : peer,
    readingCell(errors, ({ replay, recovery, crc }) => `${replay}, ${recovery}, ${crc}`),
  ]),
});
