import type { HostCheck } from '../../../electron/api/doctor';
import { CHECK_COLUMNS, checkRows } from '../../../electron/present/doctor';
import { Prose } from '../../../electron/present/ui/prose';
import { CellText } from '../../components/cell';
import { Panel } from '../../components/panel';
import { Table } from '../../components/table';

export function HostChecks({ checks }: { checks: HostCheck[] }) {
  return (
    <Panel title="Host checks" note={`${checks.length} in all`} flush>
      <Table label="Results of the host checks" columns={CHECK_COLUMNS}>
        {checkRows(checks).map(([result, title, detail]) => (
          <tr key={title}>
            <td className="nowrap">
              <CellText cell={result} />
            </td>
            <th scope="row">{title}</th>
            <td className="muted anywhere">
              <Prose text={detail} />
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
