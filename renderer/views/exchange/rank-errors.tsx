import { errorsTable } from '../../../electron/present/exchange';
import type { RankError } from '../../../native-bridge/evidence/exchange';
import { CellTable } from '../../components/cell';
import { Panel } from '../../components/panel';

export function RankErrors({ errors }: { errors: RankError[] }) {
  if (!errors.length) return null;
  return (
    <Panel title="What the ranks reported" note="in sglang’s own words, where it has any" flush>
      <CellTable label="Errors" table={errorsTable(errors)} />
    </Panel>
  );
}
