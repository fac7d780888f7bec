import type { HostCheck, MatrixCell } from '../../api/doctor';
import { formatRate, plural } from '../../present/format';
import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import { gpusAtEnds, TRANSPORT_NAMES } from '../../present/topology/facts';
import { stateOfCell } from '../../history/outcomes';
import { list, type Maybe, part, table, text } from '../../present/blocks';
import { type Cell, toned, type Tone } from '../../present/cells';
import { formatTime, NONE, sentences } from './wording';

function outcomeCell(cell: MatrixCell | undefined): Cell {
  if (!cell) return toned(NONE, 'muted');
  const { outcome, bytesPerSecond } = cell;
  if (outcome === 'verified') return toned(`✓ ${bytesPerSecond ? (bytesPerSecond / 1e9).toFixed(1) : outcome}`, 'good');
  return stateOfCell(cell) === 'failed'
    ? toned(`✗ ${outcome}`, 'error')
    : toned(outcome === 'unavailable' ? 'n/a' : outcome, 'muted');
}

/** One line for each kind of error, with the first pair's own words. */
const errorLines = (cells: MatrixCell[]): string[] =>
  groupBy(
    cells.filter(({ error }) => error),
    ({ outcome, error }) => `${outcome} ${error?.call} ${error?.code}`,
  ).map(([, [{ from, to, error }, ...others]]) => {
    const more = others.length ? ` and ${plural(others.length, 'more pair')}` : '';
    return `GPU ${from} → ${to}${more}: ${error?.message}`;
  });

function transportPart(cells: [MatrixCell, ...MatrixCell[]]): Maybe {
  const gpus = gpusAtEnds(cells);
  const at = new Map(cells.map((cell) => [`${cell.from} ${cell.to}`, cell]));
  const count = (holds: (cell: MatrixCell) => unknown) => cells.filter(holds).length;
  const expected = [...new Set(cells.flatMap(({ expectedBytesPerSecond }) => expectedBytesPerSecond ?? []))];
  const [{ transport, outcome }] = cells;
  const allAlike = outcome !== 'verified' && cells.every((cell) => cell.outcome === outcome);
  return part(TRANSPORT_NAMES[transport], [
    text(
      `${plural(cells.length, 'ordered pair')}: ${count((cell) => cell.advertised)} advertised, ` +
        `${count((cell) => cell.outcome === 'verified')} proved${allAlike ? `, all ${outcome}` : ''}.` +
        (expected.length ? ` The links should give ${expected.map(formatRate).join(' or ')}.` : ''),
    ),
    !allAlike &&
      table(
        ['From', ...gpus.map((to) => `to ${to}`)],
        gpus.map((from) => [`GPU ${from}`, ...gpus.map((to) => outcomeCell(at.get(`${from} ${to}`)))]),
      ),
    list(errorLines(cells)),
  ]);
}

export const matrixPart = ({ doctor }: Report): Maybe =>
  part('Pair matrix', [
    doctor?.matrix.length &&
      text(
        sentences(
          `Tested at ${formatTime(doctor.at)}. ✓ is verified bytes, and its figure GB/s; n/a is what this hardware does not offer.`,
          doctor.emulated && 'The GPUs are emulated, so these speeds are not a GPU’s.',
        ),
      ),
    ...groupBy(doctor?.matrix ?? [], ({ transport }) => transport).map(([, cells]) => transportPart(cells)),
  ]);

const CHECK_TONES: Record<HostCheck['state'], Tone> = {
  pass: 'good',
  info: 'info',
  warning: 'warning',
  error: 'error',
  unknown: 'muted',
  'not-applicable': 'muted',
  crashed: 'warning',
};

export const checksPart = ({ doctor }: Report): Maybe =>
  part('Host checks', [
    table(
      ['Check', 'State', 'What was read'],
      doctor?.checks.map(({ title, state, detail }) => [title, toned(state, CHECK_TONES[state]), detail]) ?? [],
    ),
  ]);
