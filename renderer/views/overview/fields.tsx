// Draws the fields and tables of a status.
import type { ComponentProps } from 'react';
import type { Status } from '../../../electron/api/status';
import { type Cell, rich } from '../../../electron/present/cells';
import { sentence } from '../../../electron/present/format';
import type { Context } from '../../../electron/present/status/fields';
import { handleTypeTable, type Scope } from '../../../electron/present/status/handle-types';
import { CellTable, CellText } from '../../components/cell';
import { Prose } from '../../components/prose';
import { Facts } from '../../components/table';
import { formatClock, formatMoment } from '../../components/time';

const HALF_A_DAY_MS = 12 * 3_600_000;

export const contextOf = (status: Status): Context => ({
  status,
  when: (at) => (status.at - at < HALF_A_DAY_MS ? `at ${formatClock(at)}` : `on ${formatMoment(at)}`),
});

/** A cell with a tone is a word such as "running". Any other is a value, and is shown as it is. */
const capitalised = (cell: Cell): Cell =>
  typeof cell !== 'string' && cell.tone ? { ...cell, text: sentence(cell.text) } : cell;

export function StatusTable({ table, ...rest }: ComponentProps<typeof CellTable>) {
  return <CellTable {...rest} table={{ ...table, rows: table.rows.map((row) => row.map(capitalised)) }} />;
}

export function HandleTypes({ status, scope }: { status: Status; scope: Scope }) {
  return <StatusTable label="Handle types, advertised and proved" table={handleTypeTable(contextOf(status), scope)} />;
}

/** The reason why a value is missing is shown at once. The evidence for a value opens on a click. */
export function FieldValue({ cell }: { cell: Cell }) {
  const { text, tone, detail } = rich(cell);
  if (tone || !detail) return <CellText cell={capitalised(cell)} detailed />;
  return (
    <details>
      <summary>{text}</summary>
      <ul className="bullets muted">
        {detail.split('\n').map((line, index) => (
          <li key={index}>
            <Prose text={line} />
          </li>
        ))}
      </ul>
    </details>
  );
}

export function FieldList({ fields }: { fields: [string, Cell][] }) {
  return <Facts facts={Object.fromEntries(fields.map(([label, cell]) => [label, <FieldValue cell={cell} />]))} />;
}
