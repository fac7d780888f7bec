// Draws the fields and tables of a status.
import type { Status } from '../../../electron/api/status';
import { type Cell, rich } from '../../../electron/present/cells';
import type { Context } from '../../../electron/present/status/fields';
import { handleTypeTable, type Scope } from '../../../electron/present/status/handle-types';
import { Bullets } from '../../../electron/present/ui/prose';
import { formatClock, formatMoment } from '../../../electron/present/format';
import { CellTable, CellText, Facts } from '../../../electron/present/ui/table';

const HALF_A_DAY_MS = 12 * 3_600_000;

export const contextOf = (status: Status): Context => ({
  status,
  when: (at) => (status.at - at < HALF_A_DAY_MS ? `at ${formatClock(at)}` : `on ${formatMoment(at)}`),
});

export function HandleTypes({ status, scope }: { status: Status; scope: Scope }) {
  return <CellTable label="Handle types, advertised and proved" table={handleTypeTable(contextOf(status), scope)} />;
}

/** The reason why a value is missing is shown at once. The evidence for a value opens on a click. */
function FieldValue({ cell }: { cell: Cell }) {
  const { text, tone, detail } = rich(cell);
  if (tone || !detail) return <CellText cell={cell} detailed />;
  return (
    <details>
      <summary>{text}</summary>
      <div className="muted">
        <Bullets items={detail.split('\n')} />
      </div>
    </details>
  );
}

export function FieldList({ fields }: { fields: [string, Cell][] }) {
  return <Facts facts={Object.fromEntries(fields.map(([label, cell]) => [label, <FieldValue cell={cell} />]))} />;
}
