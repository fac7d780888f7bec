import type { Gpu } from '../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../native-bridge/evidence/values';
import { formatBytes, formatDuration, formatRate, listed } from '../../present/format';
import { groupBy } from '../../present/grouping';
import type { Status } from '../../api/status';
import { coverageOfGpu } from '../../present/topology/coverage';
import { describePair, shortGpuName, TRANSPORT_NAMES } from '../../present/topology/facts';
import { colours } from '../colours';
import { escapeControls } from '../terminal';
import { cell, columns } from './columns';

/** Both ways and over both kinds of link. A rate takes two samples, so a single look has none. */
function trafficOf({ pcieRates, nvlinkRates }: Gpu): string {
  const rates = [pcieRates, nvlinkRates].flatMap((reading) => valueOf(reading) ?? []);
  return rates.length
    ? formatRate(rates.reduce((sum, each) => sum + each.txBytesPerSecond + each.rxBytesPerSecond, 0))
    : '';
}

const GPU_HEAD = ['GPU', 'name', 'memory', 'load', 'temp', 'power', 'PCIe', 'NVLink', 'NUMA'];

const gpuRow = (gpu: Gpu) => [
  gpu.index,
  shortGpuName(gpu) + (gpu.lost ? ' (lost)' : valueOf(gpu.mig) ? ' (MIG)' : ''),
  cell(gpu.memory, ({ usedBytes, totalBytes }) => `${formatBytes(usedBytes)} / ${formatBytes(totalBytes)}`),
  cell(gpu.loadPercent, (percent) => `${percent}%`),
  cell(gpu.temperatureC, (degrees) => `${degrees} °C`),
  cell(gpu.powerWatts, (watts) => `${Math.round(watts)} W`),
  cell(gpu.pcie, ({ generation, width }) => `gen${generation} x${width}`),
  cell(gpu.nvlinks, (links) => (links.length ? `${links.filter(({ up }) => up).length}/${links.length} up` : 'n/a')),
  cell(gpu.numaNode, String),
  trafficOf(gpu),
];

function handleTypes({ at, proofs, gpus }: Status, { index, cuda }: Gpu): string {
  const types = (['fabric', 'posix-fd', 'legacy-ipc'] as const).map((transport) => {
    const tests = proofs.filter((proof) => proof.from === index && proof.transport === transport && !proof.stale);
    const { state, verified } = coverageOfGpu(tests, index, gpus.length);
    const test = tests.find((each) => each.state === (state === 'partial' ? 'verified' : state));
    const claim = cell(cuda.state === 'ok' ? cuda.value.advertised[transport] : cuda, (yes) =>
      yes ? 'advertised' : 'not offered',
    );
    const peers = state === 'partial' ? ` with only ${verified} of ${gpus.length - 1} peers` : '';
    const word = test?.state === 'verified' ? `proved${peers}` : state;
    const proof = test && `${word} ${formatDuration(at - test.at)} ago`;
    return `${TRANSPORT_NAMES[transport]} ${proof ?? claim}`;
  });
  return types.join(', ');
}

function pairLines(status: Status): string[][] {
  const alike = groupBy(status.pairs, ({ a, b }) => {
    const { link, label, health } = describePair(status, a, b);
    return `${link}: ${label}${health === 'unavailable' ? '' : `, ${health}`}`;
  });
  return alike.map(([text, pairs]) => [
    pairs.length > 1 && pairs.length === status.pairs.length ? 'all' : listed(pairs.map(({ a, b }) => `${a}-${b}`)),
    text,
  ]);
}

export function gpusText(status: Status): string {
  const { driver, gpus, pairs, workstation } = status;
  if (!gpus.length) return driver.state === 'absent' ? 'To see ipcscope at work: ipcscope status --demo --watch' : '';
  const heading = [
    `Driver ${driver.version ?? 'of unknown version'}`,
    driver.cudaVersion && `CUDA ${driver.cudaVersion}`,
    workstation && `emulated workstation ${workstation}`,
    driver.state !== 'ok' && `${driver.state}: these are the last values read`,
  ];
  const types = groupBy(gpus, (gpu) => handleTypes(status, gpu));
  return [
    colours.bold(escapeControls(heading.filter(Boolean).join(', '))),
    columns([...GPU_HEAD, gpus.some(trafficOf) ? 'traffic' : ''], gpus.map(gpuRow)),
    '',
    columns(
      ['GPUs', 'handle types'],
      types.map(([text, alike]) => [
        alike.length === gpus.length ? 'all' : alike.map(({ index }) => index).join(', '),
        text,
      ]),
    ),
    ...(pairs.length ? ['', columns(['pairs', 'link'], pairLines(status))] : []),
  ].join('\n');
}
