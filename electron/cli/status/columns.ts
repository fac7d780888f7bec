import type { Reading } from '../../../native-bridge/evidence/reading';
import { colours } from '../colours';
import { escapeControls } from '../terminal';

export type Cell = string | number;

/** A value, or the word for why there is none. */
export const cell = <T>(reading: Reading<T>, show: (value: T) => Cell): Cell =>
  reading.state === 'ok' ? show(reading.value) : reading.state === 'unsupported' ? 'n/a' : reading.state;

/** Like `table`, for short cells of narrow characters. `--watch` draws every second, and that costs more than a sample. */
export function columns(head: string[], rows: Cell[][]): string {
  const cells = [head, ...rows].map((row) => row.map(String));
  const widths = head.map((_title, at) => Math.max(...cells.map((row) => row[at]?.length ?? 0)));
  const [first = '', ...rest] = cells.map((row) =>
    row
      .map((text, at) => text.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return `${colours.dim(first)}\n${escapeControls(rest.join('\n'))}`;
}
