import { ArrowLeftRight, RotateCw } from 'lucide-react';
import type { ExchangeResult } from '../../../electron/api/exchange';
import { errorsTable, repeatsCell } from '../../../electron/present/exchange';
import { formatMoment } from '../../../electron/present/format';
import { CellTable } from '../../../electron/present/ui/table';
import { Button } from '../../components/button';
import { Empty, Notice } from '../../components/notice';
import { Panel } from '../../components/panel';
import { RunView } from '../../components/run-view';
import { Findings } from '../../findings/findings';
import { Verdict } from '../../findings/verdict';
import { TestProgress } from '../../shell/running-test';
import { engine } from '../../state/machine';
import { useIsLive } from '../../state/tab';
import { useStore } from '../../state/store';
import { ExchangeForm } from './exchange-form';
import './exchange-view.css';
import { Packets } from './packet-inspector';
import { RanksAtWork } from './ranks-at-work';
import { Setup } from './setup';
import { exchangeRun, fillAndRun } from './state';

function Finished({ result }: { result: ExchangeResult }) {
  const { exchange, request, at } = result;
  const { errors = [], packets = [] } = exchange ?? {};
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
      {errors.length > 0 && (
        <Panel title="What the ranks reported" note="in sglang’s own words, where it has any" flush>
          <CellTable label="Errors" table={errorsTable(errors)} />
        </Panel>
      )}
      <Packets key={at} title="Packets" note="those refused or flagged, and a sample of the rest" packets={packets} />
      {exchange && <Setup exchange={exchange} />}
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

export const ExchangeView = () => (
  <div className="page stack">
    <RunView
      noun="exchange"
      store={exchangeRun}
      runsIn={({ exchanges }) => exchanges}
      form={<ExchangeForm />}
      progress={<Running />}
      failure={{ title: 'The exchange did not run' }}
      empty={
        <Empty icon={ArrowLeftRight} title="No exchange has run yet">
          Press Run exchange. Real rank processes pass memory handles to each other, as sglang’s do, and check every
          byte. With the defaults it takes a second or two.
        </Empty>
      }
    >
      {(result) => <Finished result={result} />}
    </RunView>
  </div>
);
