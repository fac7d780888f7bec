import type { Tone } from '../../../electron/present/cells';
import type { ExplainResult, LogEvent } from '../../../electron/api/logs';
import { Badge } from '../../../electron/present/ui/sign';
import { Table } from '../../../electron/present/ui/table';
import { Panel } from '../../components/panel';

const ROLES: Record<LogEvent['role'], [Tone, string]> = {
  cause: ['error', 'Cause'],
  echo: ['warning', 'Echo'],
  harmless: ['good', 'Harmless'],
  unrelated: ['muted', 'Not IPC'],
  context: ['muted', 'Context'],
};

export function LogEvents({ events, sources }: Pick<ExplainResult, 'events' | 'sources'>) {
  if (!events.length) return null;
  return (
    <Panel title="Lines that matter" note="repeats are folded" flush>
      <Table label="Log lines" columns={['Role', 'Line', 'Rank', 'Text']}>
        {events.map(({ role, source, line, ranks, text, count, time, cause }, index) => (
          <tr key={index}>
            <td>
              <Badge tone={ROLES[role][0]}>{ROLES[role][1]}</Badge>
            </td>
            <td>{line}</td>
            <td>{ranks.join(', ')}</td>
            <td>
              <code>{text}</code>
              <div className="muted small anywhere">
                {[cause, time, count > 1 && `${count} times`, sources.length > 1 && source].filter(Boolean).join(' · ')}
              </div>
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
