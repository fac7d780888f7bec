import { lazy, Suspense, useEffect, useRef, useState } from 'react';
import { formatDuration } from '../../../electron/present/format';
import { TRANSPORT_NAMES } from '../../../electron/present/topology/facts';
import type { Exchange } from '../../../native-bridge/evidence/exchange';
import { Matrix } from '../../components/matrix';
import { Loading } from '../../components/notice';
import { Panel } from '../../components/panel';
import { Legend, Sign } from '../../components/sign';
import { PairGlyph, PairMap, type Pick } from './pair-map';
import { pairStates, type PairState } from './pair-states';

const PhaseTimeline = lazy(() => import('../../charts/phase-timeline'));

const STATES: PairState[] = ['untested', 'received', 'imported', 'verified', 'failed'];
const MOST_AS_TABLE = 8;
const TIMELINE_REFRESH_MS = 1000;

function Pairs({ exchange }: { exchange: Exchange }) {
  const [picked, setPicked] = useState<Pick>();
  const { wordOf, stateOf, textOf, describe } = pairStates(exchange);
  const count = exchange.ranks.length;
  const asTable = count <= MOST_AS_TABLE;
  const tally = (wanted: PairState) =>
    wanted === 'untested'
      ? count * (count - 1) - exchange.pairs.length
      : exchange.pairs.filter(({ state }) => state === wanted).length;
  const cell = (from: number, to: number) =>
    from === to ? undefined : { state: stateOf(from, to), text: textOf(from, to), description: describe(from, to) };
  const shown = picked && picked[0] !== picked[1] && Math.max(...picked) < count;

  return (
    <Panel title="Pairs" note={`${TRANSPORT_NAMES[exchange.transport]} handles`}>
      {asTable ? (
        <Matrix
          label="Rank pairs"
          noun="Rank"
          indices={exchange.ranks.map(({ rank }) => rank)}
          cell={cell}
          onPick={(from, to) => setPicked([from, to])}
          picked={picked}
          textUpTo={4}
        />
      ) : (
        <PairMap count={count} stateOf={stateOf} picked={picked} onPick={setPicked} />
      )}
      <div className="stack tight">
        <Legend>
          {STATES.filter(tally).map((state) => (
            <span key={state}>
              {asTable ? <Sign state={state} /> : <PairGlyph state={state} />}
              {tally(state)} {wordOf(state)}
            </span>
          ))}
        </Legend>
        <p className="muted small" role="status">
          {shown ? describe(...picked) : 'Each row sends its handles to each column.'}
        </p>
      </div>
    </Panel>
  );
}

/** The chart costs far more to draw than the matrix, so it goes by its own clock, which runs on while a rank hangs. */
function useTicking(exchange: Exchange): Exchange {
  const running = exchange.outcome === 'running';
  const [drawn, setDrawn] = useState(exchange);
  const latest = useRef({ exchange, at: 0 });
  useEffect(() => void (latest.current = { exchange, at: performance.now() }), [exchange]);
  useEffect(() => {
    if (!running) return;
    const timer = setInterval(() => {
      const { exchange: last, at } = latest.current;
      setDrawn({ ...last, durationMs: last.durationMs + performance.now() - at });
    }, TIMELINE_REFRESH_MS);
    return () => clearInterval(timer);
  }, [running]);
  return running ? drawn : exchange;
}

function Timeline({ exchange }: { exchange: Exchange }) {
  const drawn = useTicking(exchange);
  return (
    <Panel title="Phases" note={`${formatDuration(drawn.durationMs)} in all`}>
      <Suspense fallback={<Loading>Drawing the timeline.</Loading>}>
        <PhaseTimeline exchange={drawn} />
      </Suspense>
    </Panel>
  );
}

export function RanksAtWork({ exchange }: { exchange: Exchange }) {
  if (!exchange.ranks.length) return null;
  return (
    <div className="side-by-side">
      <Pairs exchange={exchange} />
      <Timeline exchange={exchange} />
    </div>
  );
}
