import { BUILD_FIELDS, distinctBuilds } from '../../../electron/present/builds';
import type { Environment } from '../../../native-bridge/evidence/builds';
import { CellTable } from '../../components/cell';
import { Panel } from '../../components/panel';

export function BuildsTable({ environments }: { environments: Environment[] }) {
  const builds = distinctBuilds(environments);
  const head = ['Build of', ...builds.map(([owners]) => owners)];
  const rows = Object.entries(BUILD_FIELDS).map(([name, field]) => [name, ...builds.map(([, first]) => field(first))]);
  return (
    <Panel title="Side by side" flush>
      <div className="builds">
        <CellTable label="Builds side by side" table={{ head, rows }} />
      </div>
    </Panel>
  );
}
