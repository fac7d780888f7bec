import type { State } from '../../../electron/present/cells';
import type { HostCheck } from '../../../electron/api/doctor';
import { Panel } from '../../components/panel';
import { Prose } from '../../components/prose';
import { Labelled } from '../../components/sign';
import { Table } from '../../components/table';

/** In the order shown: what needs attention first. */
const STATES: Record<HostCheck['state'], [State, string]> = {
  error: ['error', 'Error'],
  warning: ['warning', 'Warning'],
  crashed: ['unknown', 'Crashed'],
  unknown: ['unknown', 'Unknown'],
  info: ['info', 'Note'],
  pass: ['verified', 'Passed'],
  'not-applicable': ['unavailable', 'Not needed'],
};

export function HostChecks({ checks }: { checks: HostCheck[] }) {
  const ordered = Object.keys(STATES).flatMap((wanted) => checks.filter(({ state }) => state === wanted));
  return (
    <Panel title="Host checks" note={`${checks.length} in all`} flush>
      <Table label="Results of the host checks" columns={['Result', 'Check', 'What was read']}>
        {ordered.map(({ id, state, title, detail }) => (
          <tr key={id}>
            <td className="nowrap">
              <Labelled state={STATES[state][0]}>{STATES[state][1]}</Labelled>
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
