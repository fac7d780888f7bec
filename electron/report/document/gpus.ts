import type { Gpu, NvLink } from '../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../native-bridge/evidence/values';
import { formatBytes, plural } from '../../present/format';
import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import type { Status } from '../../api/status';
import { coverageOfGpu } from '../../present/topology/coverage';
import { describePair, type Health, TRANSPORT_NAMES } from '../../present/topology/facts';
import { list, type Maybe, part, table, text } from '../../present/blocks';
import { type Cell, literal, toned, type Tone } from '../../present/cells';
import { formatTime, shown } from './wording';

function nvlinkCell(links: NvLink[]): Cell {
  const up = links.filter((link) => link.up).length;
  const errors = links.flatMap((link) => Object.values(valueOf(link.errors) ?? {})).reduce((a, b) => a + b, 0);
  const words = `${up} of ${links.length} up`;
  return errors ? toned(`${words}, ${errors} errors`, 'warning') : words;
}

const gpuRow = (gpu: Gpu): Cell[] => [
  String(gpu.index),
  gpu.lost ? toned(`${gpu.name} (lost)`, 'error') : `${gpu.name}${valueOf(gpu.mig) ? ' (MIG)' : ''}`,
  literal(gpu.uuid),
  literal(gpu.busId),
  shown(gpu.numaNode, String),
  shown(gpu.memory, ({ usedBytes, totalBytes }) => `${formatBytes(usedBytes)} of ${formatBytes(totalBytes)}`),
  shown(gpu.bar1, ({ totalBytes }) => formatBytes(totalBytes)),
  shown(gpu.pcie, (link) => `gen ${link.generation}/${link.maxGeneration}, ×${link.width}/${link.maxWidth}`),
  shown(gpu.nvlinks, nvlinkCell),
];

const HEALTH_TONES: Record<Health, Tone> = {
  verified: 'good',
  failed: 'error',
  untested: 'muted',
  unavailable: 'muted',
};

/** Sixteen GPUs make 120 pairs, but only a few kinds of pair. */
function pairRows(status: Status): Cell[][] {
  const pairs = status.pairs.map(({ a, b }) => ({ name: `${a}–${b}`, ...describePair(status, a, b) }));
  return groupBy(pairs, ({ link, label, health }) => `${link} ${label} ${health}`).map(([, alike]) => [
    alike.length > 3 && alike.length === pairs.length
      ? `all ${pairs.length}`
      : alike.map(({ name }) => name).join(', '),
    alike[0].link,
    alike[0].label,
    toned(alike[0].health, HEALTH_TONES[alike[0].health]),
  ]);
}

export const topologyPart = ({ status }: Report): Maybe =>
  part('Topology', [
    text(!status.gpus.length && `No GPU was seen. ${status.driver.reason ?? ''}`),
    (status.gpus.length > 0 || status.jobs.length > 0) && { kind: 'topology', status },
    table(['GPU', 'Name', 'UUID', 'Bus', 'NUMA', 'Memory', 'BAR1', 'PCIe', 'NVLink'], status.gpus.map(gpuRow)),
    table(['Pairs', 'Link', 'Handle type', 'Health'], pairRows(status)),
    list((valueOf(status.xids) ?? []).map(({ at, gpu, xid }) => `Xid ${xid} on GPU ${gpu} at ${formatTime(at)}`)),
  ]);

const HANDLE_TYPES = ['fabric', 'posix-fd', 'legacy-ipc'] as const;

function handleCell({ proofs, gpus }: Status, { index, cuda }: Gpu, type: (typeof HANDLE_TYPES)[number]): Cell {
  const tests = proofs.filter(({ from, transport }) => from === index && transport === type);
  const { state, verified: proved, failed } = coverageOfGpu(tests, index, gpus.length);
  if (failed) return toned(`failed with ${failed} of ${plural(proved + failed, 'peer')}`, 'error');
  if (state === 'verified') return toned('proved', 'good');
  if (proved) return toned(`proved with only ${proved} of ${gpus.length - 1} peers`, 'muted');
  const caveat =
    state === 'unavailable'
      ? ', but declined in a test'
      : tests.some(({ stale }) => stale)
        ? '; its test is stale'
        : ', not tested';
  return shown(cuda, ({ advertised }) =>
    shown(advertised[type], (yes) => (yes ? `advertised${caveat}` : toned('not advertised', 'muted'))),
  );
}

export function handleTypesPart({ status }: Report): Maybe {
  const rows = status.gpus.map((gpu) => ({ gpu, cells: HANDLE_TYPES.map((type) => handleCell(status, gpu, type)) }));
  return part('Handle types', [
    table(
      ['GPUs', ...HANDLE_TYPES.map((type) => TRANSPORT_NAMES[type])],
      groupBy(rows, ({ cells }) => JSON.stringify(cells)).map(([, alike]) => [
        alike.map(({ gpu }) => gpu.index).join(', '),
        ...alike[0].cells,
      ]),
    ),
  ]);
}
