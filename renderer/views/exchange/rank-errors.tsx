import type { RankError } from '../../../native-bridge/evidence/exchange';
import { Panel } from '../../components/panel';
import { Table } from '../../components/table';

export function RankErrors({ errors }: { errors: RankError[] }) {
  if (!errors.length) return null;
  // At 64 ranks, most say the same thing.
  const folded = new Map<string, { error: RankError; ranks: Set<number> }>();
  for (const error of errors) {
    const key = `${error.phase} ${error.message}`;
    const entry = folded.get(key) ?? { error, ranks: new Set<number>() };
    folded.set(key, entry);
    entry.ranks.add(error.rank);
  }
  return (
    <Panel title="What the ranks reported" note="in sglang’s own words, where it has any" flush>
      <Table label="Errors" columns={['Rank', 'Phase', 'Message']}>
        {[...folded].map(([key, { error, ranks }]) => (
          <tr key={key}>
            <td>{[...ranks].sort((a, b) => a - b).join(', ')}</td>
            <td>{error.phase}</td>
            <td>
              <code>{error.message}</code>
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
