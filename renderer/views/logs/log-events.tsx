import type { ExplainResult } from '../../../electron/api/logs';
import { eventRows } from '../../../electron/present/log-events';
import { Badge } from '../../../electron/present/ui/sign';
import { Table } from '../../../electron/present/ui/table';
import { Panel } from '../../components/panel';

export function LogEvents(log: Pick<ExplainResult, 'events' | 'sources'>) {
  if (!log.events.length) return null;
  return (
    <Panel title="Lines that matter" note="repeats are folded" flush>
      <Table label="Log lines" columns={['Role', 'Line', 'Rank', 'Text']}>
        {eventRows(log).map(({ role, source, line, ranks, text, repeats, time, cause }, index) => (
          <tr key={index}>
            <td>
              <Badge tone={role.tone}>{role.text}</Badge>
            </td>
            <td>{line}</td>
            <td>{ranks.join(', ')}</td>
            <td>
              <code>{text}</code>
              <div className="muted small anywhere">{[cause, time, repeats, source].filter(Boolean).join(' · ')}</div>
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
