import type { ReactNode } from 'react';
import { groupBy } from '../../../electron/present/grouping';
import type { Build, BuildTest, Environment } from '../../../native-bridge/evidence/builds';
import { Panel } from '../../components/panel';
import { read } from '../../components/reading';
import { Labelled } from '../../components/sign';
import { Table } from '../../components/table';

type Row = (environment: Environment) => ReactNode;

const ofBuild =
  (show: (build: Build) => ReactNode, brief = true): Row =>
  ({ build }) =>
    read(build, show, brief);

const ofTest =
  (half: keyof BuildTest): Row =>
  ({ test }) =>
    test
      ? read(test, ({ [half]: { ok, message } }) => (
          <Labelled state={ok ? 'verified' : 'failed'}>{ok ? 'Works' : (message ?? 'Fails')}</Labelled>
        ))
      : read({ state: 'untested', reason: 'Press Test their code.' }, String, true);

const ROWS: Record<string, Row> = {
  Version: ofBuild(({ version = 'Unknown', editable }) => (editable ? `${version}, editable` : version), false),
  Fingerprint: ofBuild(({ module }) => read(module, ({ fingerprint }) => <code>{fingerprint}</code>)),
  Header: ofBuild(({ module }) => read(module, ({ headerFormats }) => <code>{headerFormats?.join(', ')}</code>, true)),
  'As installed': ofBuild(({ matchesRecord }) =>
    read(matchesRecord, (same) => (
      <Labelled state={same ? 'verified' : 'warning'}>{same ? 'Matches RECORD' : 'Edited since'}</Labelled>
    )),
  ),
  'Running code': ofBuild(({ changedSinceStart }) =>
    changedSinceStart ? (
      <Labelled state="warning">May differ: the file changed after the start</Labelled>
    ) : (
      'As on disk'
    ),
  ),
  Sending: ofTest('send'),
  Receiving: ofTest('receive'),
  Python: ({ python }) => <code>{python}</code>,
  File: ofBuild(({ module, location }) => <code>{module.state === 'ok' ? module.value.path : location}</code>),
};

export function BuildsTable({ environments }: { environments: Environment[] }) {
  // Ranks that are alike in everything share a column, so that eight of them fit and the odd one stands out.
  const shown = groupBy(environments, ({ python, build, test }) => {
    const tested = test?.state === 'ok' ? [test.value.send.message, test.value.receive.message] : test;
    return JSON.stringify([python, build, tested]);
  }).map(([, alike]) => ({ environment: alike[0], labels: alike.map(({ label }) => label) }));
  return (
    <Panel title="Side by side" flush>
      <div className="builds">
        <Table label="Builds side by side" columns={['Build of', ...shown.map(({ labels }) => labels.join(', '))]}>
          {Object.entries(ROWS).map(([name, row]) => (
            <tr key={name}>
              <th scope="row" className="nowrap">
                {name}
              </th>
              {shown.map(({ environment }, index) => (
                <td key={index}>{row(environment)}</td>
              ))}
            </tr>
          ))}
        </Table>
      </div>
    </Panel>
  );
}
