import { type Cell, rich, type Table as Cells } from '../../electron/present/cells';
import { Labelled } from './sign';
import { Table } from './table';

/** Draws a cell. Its detail is a tooltip, unless `detailed` puts it after the text. */
export function CellText({ cell, detailed }: { cell: Cell; detailed?: boolean }) {
  const { text, tone, state, detail, code } = rich(cell);
  const words = detailed && detail ? `${text}: ${detail}` : text;
  const shown = code ? <code>{words}</code> : words;
  return (
    <span className={tone && !state ? 'toned' : undefined} data-tone={tone} title={detailed ? undefined : detail}>
      {state ? <Labelled state={state}>{shown}</Labelled> : shown}
    </span>
  );
}

/** The first cell of each row is its heading. */
export function CellTable({ label, table, detailed }: { label: string; table: Cells; detailed?: boolean }) {
  return (
    <Table label={label} columns={table.head}>
      {table.rows.map(([first = '', ...rest], row) => (
        <tr key={row}>
          <th scope="row">
            <CellText cell={first} detailed={detailed} />
          </th>
          {rest.map((cell, column) => (
            <td key={column}>
              <CellText cell={cell} detailed={detailed} />
            </td>
          ))}
        </tr>
      ))}
    </Table>
  );
}
