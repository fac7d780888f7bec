import { GitCompare, Play } from 'lucide-react';
import type { BuildsResult } from '../../../electron/api/builds';
import { DIFF_TONES } from '../../../electron/present/builds';
import { Button } from '../../components/button';
import { TextArea } from '../../components/fields';
import { Empty, Failure } from '../../components/notice';
import { Panel } from '../../components/panel';
import { RecordedRuns } from '../../components/recorded-runs';
import { formatMoment } from '../../../electron/present/format';
import { Findings } from '../../findings/findings';
import { Verdict } from '../../findings/verdict';
import { TestProgress } from '../../shell/running-test';
import { recording } from '../../state/tab';
import { useStore } from '../../state/store';
import { Packets } from '../exchange/packet-inspector';
import { BuildsTable } from './builds-table';
import { buildsRun, pythons, runBuilds } from './state';

function Finished({ result }: { result: BuildsResult }) {
  return (
    <>
      <Verdict result={result} note={formatMoment(result.at)} />
      {result.environments.length > 0 && <BuildsTable environments={result.environments} />}
      {result.diffs.map(({ a, b, diff }) => (
        <Panel key={`${a} ${b}`} title={`From ${a} to ${b}`} note="send and receive code" flush>
          <pre className="diff" tabIndex={0}>
            {diff
              .trimEnd()
              .split('\n')
              .map((line, index) => (
                <span key={index} data-tone={DIFF_TONES[line.charAt(0)]}>
                  {line || ' '}
                </span>
              ))}
          </pre>
        </Panel>
      ))}
      <Findings findings={result.findings} scope={`builds ${result.at}`} />
      {result.environments.map(
        ({ label, test }) =>
          test?.state === 'ok' &&
          test.value.send.packets.length > 0 && (
            <Panel key={label} title={`What ${label} sent`} flush>
              <Packets packets={test.value.send.packets} />
            </Panel>
          ),
      )}
    </>
  );
}

function Outcome() {
  const { running, value, error } = useStore(buildsRun);
  if (running) return <TestProgress first="Reading the builds" />;
  if (value) return <Finished result={value} />;
  if (error) return <Failure title="The builds could not be read" message={error} />;
  return (
    <Empty icon={GitCompare} title="Does every rank run the same sglang?">
      Press Read builds to set each rank’s version and its send and receive code side by side, and to see whether anyone
      edited it.
    </Empty>
  );
}

export function Builds() {
  const recorded = useStore(recording);
  const paths = useStore(pythons);
  if (recorded) {
    return (
      <RecordedRuns noun="look at the builds" runs={recorded.builds && [recorded.builds]}>
        {(result) => <Finished result={result} />}
      </RecordedRuns>
    );
  }
  return (
    <div className="with-sidebar">
      <Panel title="Builds">
        <TextArea
          label="Python interpreters"
          hint="One path a line. Leave it empty for the ranks that are running."
          placeholder="/opt/venv/bin/python"
          rows={3}
          value={paths}
          onChange={pythons.set}
        />
        <Button look="primary" icon={GitCompare} onClick={() => runBuilds(false)}>
          Read builds
        </Button>
        <Button icon={Play} onClick={() => runBuilds(true)}>
          Test their code
        </Button>
        <p className="muted small">
          Reading runs none of their code. The test runs each one’s own send and receive functions against ipcscope, and
          needs no GPU.
        </p>
      </Panel>
      <div className="stack">
        <Outcome />
      </div>
    </div>
  );
}
