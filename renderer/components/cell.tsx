import { type Cell, rich } from '../../electron/present/cells';
import { Labelled } from './sign';

/** Draws a cell. Its detail is a tooltip, unless `detailed` puts it after the text. */
export function CellText({ cell, detailed }: { cell: Cell; detailed?: boolean }) {
  const { text, tone, state, detail, code } = rich(cell);
  const words = detailed && detail ? `${text}: ${detail}` : text;
  const shown = code ? <code>{words}</code> : words;
  return (
    <span className={tone === 'muted' && !state ? 'muted' : undefined} title={detailed ? undefined : detail}>
      {state ? <Labelled state={state}>{shown}</Labelled> : shown}
    </span>
  );
}
