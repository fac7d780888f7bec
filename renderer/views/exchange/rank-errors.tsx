import { groupBy } from '../../../electron/present/grouping';
import type { RankError } from '../../../native-bridge/evidence/exchange';
import { Panel } from '../../components/panel';
import { Table } from '../../components/table';

export function RankErrors({ errors }: { errors: RankError[] }) {
  if (!errors.length) return null;
  // At 64 ranks, most say the same thing.
  const folded = groupBy(errors, ({ phase, message }) => `${phase} ${message}`);
  return (
    <Panel title="What the ranks reported" note="in sglang’s own words, where it has any" flush>
      <Table label="Errors" columns={['Rank', 'Phase', 'Message']}>
        {folded.map(([key, alike]) => (
          <tr key={key}>
            <td>{[...new Set(alike.map(({ rank }) => rank))].sort((a, b) => a - b).join(', ')}</td>
            <td>{alike[0].phase}</td>
            <td>
              <code>{alike[0].message}</code>
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
