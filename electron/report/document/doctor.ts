import type { MatrixCell } from '../../api/doctor';
import { formatUtc, plural } from '../../present/format';
import type { Report } from '../../api/report';
import { list, type Maybe, part, table, text } from '../../present/blocks';
import { CHECK_COLUMNS, checkRows, pairBlocks, transportTests } from '../../present/doctor';
import { groupBy } from '../../present/grouping';

/** One line for each kind of error, with the first pair's message. */
const errorLines = (matrix: MatrixCell[]): string[] =>
  groupBy(
    matrix.filter(({ error }) => error),
    ({ transport, outcome, error }) => `${transport} ${outcome} ${error?.call} ${error?.code}`,
  ).map(([, [{ transport, from, to, error }, ...others]]) => {
    const more = others.length ? ` and ${plural(others.length, 'more pair')}` : '';
    return `GPU ${from} → ${to}${more}, over ${transport}: ${error?.message}`;
  });

export function matrixPart({ doctor }: Report): Maybe {
  if (!doctor?.matrix.length) return undefined;
  const tested = transportTests(doctor).filter(({ overall }) => overall.state !== 'unavailable');
  return part('Pair matrix', [
    text(`Tested at ${formatUtc(doctor.at)}.`),
    ...pairBlocks(doctor, tested),
    list(errorLines(doctor.matrix)),
  ]);
}

export const checksPart = ({ doctor }: Report): Maybe =>
  part('Host checks', [table(CHECK_COLUMNS, checkRows(doctor?.checks ?? []))]);
