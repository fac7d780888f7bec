import { ScrollText, Square } from 'lucide-react';
import { formatBytes, plural } from '../../../electron/present/format';
import type { ExplainResult } from '../../../electron/api/logs';
import { Button } from '../../components/button';
import { DropZone } from '../../components/drop-zone';
import { Empty, Failure, Loading } from '../../components/notice';
import { RecordedRuns } from '../../components/recorded-runs';
import { Findings } from '../../findings/findings';
import { Verdict } from '../../findings/verdict';
import { recording } from '../../state/recording';
import { useStore } from '../../state/store';
import { LogEvents } from './log-events';
import { LogForm } from './log-form';
import { explainFiles, explanation, followed, stopFollowing } from './state';

function Explained({ result, since }: { result: ExplainResult; since?: number }) {
  const read = result.sources.map(
    ({ name, lines, bytes }) => `${name}: ${plural(lines, 'line')}, ${formatBytes(bytes)}`,
  );
  const stop = since && (
    <Button icon={Square} onClick={stopFollowing}>
      Stop following
    </Button>
  );
  return (
    <>
      <Verdict result={result} note={<span className="anywhere">{read.join(' · ')}</span>} actions={stop} />
      <Findings findings={result.findings} scope={`explain ${since ?? result.at}`} />
      <LogEvents events={result.events} sources={result.sources} />
    </>
  );
}

function Outcome() {
  const { running, value, error } = useStore(explanation);
  const since = useStore(followed)?.since;
  if (running) return <Loading>Reading the log.</Loading>;
  if (value) return <Explained result={value} since={since} />;
  if (error) return <Failure title="The log could not be read" message={error} />;
  return (
    <Empty icon={ScrollText} title="Paste an error, or drop log files here">
      Output of sglang, vLLM, NCCL, PyTorch, Ray or the kernel, just as you have it: colours, gzip, Docker’s and
      journald’s JSON are all fine. You get the root cause, its rank and the fix.
    </Empty>
  );
}

export function LogsView() {
  const recorded = useStore(recording);
  if (recorded) {
    return (
      <div className="page stack">
        <RecordedRuns noun="log" runs={recorded.logs}>
          {(result) => <Explained result={result} />}
        </RecordedRuns>
      </div>
    );
  }
  return (
    <DropZone invitation="Drop log files to explain them" onFiles={explainFiles}>
      <div className="with-sidebar">
        <LogForm />
        <div className="stack">
          <Outcome />
        </div>
      </div>
    </DropZone>
  );
}
