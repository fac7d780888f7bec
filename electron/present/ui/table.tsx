import type { ReactNode } from 'react';
import { type Cell, rich, type Table as Cells } from '../cells';
import { sentence } from '../format';
import { Labelled, Meter } from './sign';
import './table.css';
import { Prose } from './prose';

/** `children` are its rows. */
export function Table({ label, columns, children }: { label: string; columns: string[]; children: ReactNode }) {
  return (
    <div className="table-frame" tabIndex={0} role="group" aria-label={label}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th key={index} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

const METER_WIDTH = 44;

/** Draws a cell. Its detail is a tooltip, unless `detailed` puts it after the text. */
export function CellText({ cell, detailed }: { cell: Cell; detailed?: boolean }) {
  const { text, tone, state, detail, code, fraction } = rich(cell);
  const words = detailed && detail ? `${text}: ${detail}` : text;
  const shown = code ? <code>{words}</code> : <Prose text={state ? sentence(words) : words} />;
  return (
    <span className={tone && !state ? 'toned' : undefined} data-tone={tone} title={detailed ? undefined : detail}>
      {fraction !== undefined && (
        <svg className="cell-meter" width={METER_WIDTH} height={4} aria-hidden>
          <Meter width={METER_WIDTH} fraction={fraction} />
        </svg>
      )}
      {state ? <Labelled state={state}>{shown}</Labelled> : shown}
    </span>
  );
}

interface CellTableProps {
  label: string;
  table: Cells;
  /** Draws the heading of a row, which is otherwise its first cell. */
  heading?(row: number): ReactNode;
}

export function CellTable({ label, table, heading }: CellTableProps) {
  return (
    <Table label={label} columns={table.head}>
      {table.rows.map(([first = '', ...rest], row) => (
        <tr key={row}>
          <th scope="row" className="nowrap">
            {heading?.(row) ?? <CellText cell={first} />}
          </th>
          {rest.map((cell, column) => (
            <td key={column}>
              <CellText cell={cell} />
            </td>
          ))}
        </tr>
      ))}
    </Table>
  );
}

/** Names and values. An undefined value is left out. */
export function Facts({ facts, inline }: { facts: Record<string, ReactNode>; inline?: boolean }) {
  return (
    <dl className={inline ? 'facts-inline' : 'facts'}>
      {Object.entries(facts).map(
        ([name, value]) =>
          value !== undefined && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
