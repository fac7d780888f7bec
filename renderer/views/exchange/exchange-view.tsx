import { ArrowLeftRight, RotateCw } from 'lucide-react';
import type { ExchangeResult } from '../../../electron/api/exchange';
import { errorsTable, repeatsCell } from '../../../electron/present/exchange';
import { Button } from '../../components/button';
import { CellTable } from '../../components/cell';
import { Empty, Failure, Notice } from '../../components/notice';
import { Panel } from '../../components/panel';
import { RecordedRuns } from '../../components/recorded-runs';
import { formatMoment } from '../../../electron/present/format';
import { Findings } from '../../findings/findings';
import { Verdict } from '../../findings/verdict';
import { TestProgress } from '../../shell/running-test';
import { engine } from '../../state/machine';
import { recording, useIsLive } from '../../state/tab';
import { useStore } from '../../state/store';
import { ExchangeForm } from './exchange-form';
import './exchange-view.css';
import { PacketInspector } from './packet-inspector';
import { RanksAtWork } from './ranks-at-work';
import { Setup } from './setup';
import { exchangeRun, fillAndRun } from './state';

function Finished({ result }: { result: ExchangeResult }) {
  const { exchange, request, at } = result;
  const repeats = repeatsCell(result);
  const again = useIsLive() && (
    <Button icon={RotateCw} onClick={() => fillAndRun(request)}>
      Run again
    </Button>
  );
  const note = [
    exchange?.memory === 'host' && 'Host memory',
    request.fault && `Fault ${request.fault.name} injected on rank ${request.fault.rank}`,
    formatMoment(at),
  ];
  return (
    <>
      <Verdict result={result} note={note.filter(Boolean).join(' · ')} actions={again} />
      {repeats && <Notice state={repeats.state}>{repeats.text}</Notice>}
      {exchange && <RanksAtWork exchange={exchange} unavailable={result.unavailable} />}
      <Findings findings={result.findings} scope={`exchange ${at}`} />
      {exchange && (
        <>
          {exchange.errors.length > 0 && (
            <Panel title="What the ranks reported" note="in sglang’s own words, where it has any" flush>
              <CellTable label="Errors" table={errorsTable(exchange.errors)} />
            </Panel>
          )}
          <PacketInspector key={at} packets={exchange.packets} />
          <Setup exchange={exchange} />
        </>
      )}
    </>
  );
}

function Running() {
  const { exchange } = useStore(engine.progress);
  return (
    <>
      <TestProgress first="Starting the ranks" />
      {exchange && <RanksAtWork exchange={exchange} />}
    </>
  );
}

function Outcome() {
  const { running, value, error } = useStore(exchangeRun);
  if (running) return <Running />;
  if (value) return <Finished result={value} />;
  if (error) return <Failure title="The exchange did not run" message={error} />;
  return (
    <Empty icon={ArrowLeftRight} title="No exchange has run yet">
      Press Run exchange. Real rank processes pass memory handles to each other, as sglang’s do, and check every byte.
      With the defaults it takes a second or two.
    </Empty>
  );
}

export function ExchangeView() {
  const recorded = useStore(recording);
  return (
    <div className="page stack">
      {recorded ? (
        <RecordedRuns noun="exchange" runs={recorded.exchanges}>
          {(result) => <Finished result={result} />}
        </RecordedRuns>
      ) : (
        <div className="with-sidebar">
          <ExchangeForm />
          <div className="stack">
            <Outcome />
          </div>
        </div>
      )}
    </div>
  );
}
