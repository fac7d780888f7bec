import { Transport } from '../../../native-bridge/evidence/exchange';
import type { DoctorResult, HostCheck, MatrixCell } from '../../api/doctor';
import { formatRate } from '../../present/format';
import { groupsBy } from '../../present/grouping';
import { colours } from '../colours';
import { escapeControls, table } from '../terminal';

const STATES: Record<HostCheck['state'], [word: string, paint: (text: string) => string]> = {
  pass: ['ok', colours.green],
  info: ['info', colours.cyan],
  warning: ['warning', colours.yellow],
  error: ['error', colours.red],
  unknown: ['unknown', colours.cyan],
  'not-applicable': ['n/a', colours.dim],
  crashed: ['crashed', colours.red],
};

const OUTCOMES: Record<MatrixCell['outcome'], string> = {
  verified: 'ok',
  unavailable: 'unavailable',
  unexported: 'NO HANDLE',
  refused: 'REFUSED',
  corrupt: 'CORRUPT',
  hung: 'HUNG',
  crashed: 'CRASHED',
  untested: 'untested',
};

const HARMLESS: MatrixCell['outcome'][] = ['verified', 'unavailable', 'untested'];

function checksText(checks: HostCheck[]): string {
  const width = Math.max(...checks.map(({ title }) => title.length));
  const lines = checks.map(({ state, title, detail }) => {
    const [word, paint] = STATES[state];
    return `${paint(word.padEnd(7))}  ${title.padEnd(width)}  ${escapeControls(detail)}`;
  });
  return [colours.bold('Host'), ...lines].join('\n');
}

function span(rates: (number | undefined)[]): string {
  const known = rates.filter((rate) => rate !== undefined);
  return known.length ? [...new Set([Math.min(...known), Math.max(...known)].map(formatRate))].join(' to ') : '-';
}

function transportRow(transport: Transport, cells: MatrixCell[]): string[] {
  const share = (some: MatrixCell[]) => `${some.length} of ${cells.length}`;
  const others = groupsBy(
    cells.filter(({ outcome }) => outcome !== 'verified'),
    ({ outcome }) => outcome,
  );
  return [
    transport,
    cells.every(({ advertised }) => advertised === null)
      ? 'unknown'
      : share(cells.filter(({ advertised }) => advertised)),
    share(cells.filter(({ outcome }) => outcome === 'verified')),
    span(cells.map(({ bytesPerSecond }) => bytesPerSecond)),
    span(cells.map(({ expectedBytesPerSecond }) => expectedBytesPerSecond)),
    others.map((alike) => `${alike.length} ${OUTCOMES[alike[0].outcome]}`).join(', '),
  ];
}

function cellText(cell: MatrixCell | undefined): string {
  if (!cell) return '·';
  const rates = [cell.bytesPerSecond, cell.expectedBytesPerSecond].filter((rate) => rate !== undefined);
  if (cell.bytesPerSecond !== undefined) return rates.map((rate, at) => (rate / 1e9).toFixed(at ? 0 : 1)).join('/');
  return cell.outcome === 'unavailable' ? 'n/a' : OUTCOMES[cell.outcome];
}

function gridText(transport: Transport, cells: MatrixCell[]): string {
  const gpus = [...new Set(cells.map(({ from }) => from))].sort((a, b) => a - b);
  const rows = gpus.map((from) => [
    `GPU ${from}`,
    ...gpus.map((to) => cellText(cells.find((cell) => cell.from === from && cell.to === to))),
  ]);
  return table([transport, ...gpus.map((gpu) => `to ${gpu}`)], rows);
}

function matrixText({ matrix, emulated }: DoctorResult): string[] {
  const tested = Transport.options
    .map((name) => ({ name, cells: matrix.filter(({ transport }) => transport === name) }))
    .filter(({ cells }) => cells.length);
  if (!tested.length) return [];
  const measured = emulated ? 'emulator overhead' : 'measured';
  const summary = table(
    ['transport', 'advertised', 'proved', measured, 'the link should give', 'the rest'],
    tested.map(({ name, cells }) => transportRow(name, cells)),
  );
  // The first grid shows each pair's speed. Another earns its room only by showing a fault somewhere else.
  const faults = (cells: MatrixCell[]) =>
    cells.map(({ outcome }) => (HARMLESS.includes(outcome) ? '' : outcome)).join();
  const hasSpeeds = matrix.some(({ bytesPerSecond }) => bytesPerSecond);
  const grids = groupsBy(tested, ({ cells }) => faults(cells))
    .map(([first]) => first)
    .filter(
      ({ name, cells }) => cells.length > 1 && ((name === tested[0]?.name && hasSpeeds) || /\w/.test(faults(cells))),
    );
  const legend = `Rows own the memory. GB/s: ${emulated ? 'the emulator’s overhead, not GPU speed' : 'measured'} / what the link should give.`;
  return [
    `${colours.bold('GPU pairs')}\n${summary}`,
    ...grids.map(({ name, cells }) => gridText(name, cells)),
    ...(grids.length ? [colours.dim(legend)] : []),
  ];
}

function skippedText({ skipped }: DoctorResult): string[] {
  const lines = skipped.map(({ gpu, reason }) => `GPU ${gpu} was not tested: it is ${escapeControls(reason)}.`);
  if (skipped.some(({ busy }) => busy)) lines.push('Pass --yes to test GPUs that are in use.');
  return lines.length ? [lines.join('\n')] : [];
}

export const doctorText = (result: DoctorResult): string =>
  [checksText(result.checks), ...matrixText(result), ...skippedText(result)].join('\n\n');
