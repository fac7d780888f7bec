import { memo } from 'react';
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis, type BarShapeProps } from 'recharts';
import { formatDuration } from '../../electron/present/format';
import type { Exchange, Phase } from '../../native-bridge/evidence/exchange';
import { Labelled, Sign, LineKey } from '../../electron/present/ui/sign';
import { Facts } from '../../electron/present/ui/table';
import './charts.css';

const COLOURS: Record<Phase, string> = {
  start: 'var(--series-7)',
  allocate: 'var(--series-4)',
  export: 'var(--series-3)',
  listen: 'var(--series-2)',
  exchange: 'var(--series-0)',
  import: 'var(--series-1)',
  verify: 'var(--series-5)',
  confirm: 'var(--series-6)',
  release: 'var(--muted)',
};
const LETTER_WIDTH = 6.5;

/** Starting the processes takes far longer than the exchange, so once that is over the axis begins after it. */
function originOf({ ranks }: Exchange): number {
  const begun = ranks.map(({ phases }) => phases.find(({ phase }) => phase !== 'start')?.startMs ?? 0);
  return Math.min(...begun);
}

function rowsOf({ ranks, errors, durationMs }: Exchange, originMs: number) {
  return ranks.map(({ rank, pid, phases }) => {
    const spans = phases.map(({ phase, startMs, endMs = Math.max(startMs, durationMs) }) => ({
      phase,
      startMs: startMs - originMs,
      endMs: endMs - originMs,
    }));
    const failedIn = errors.find((error) => error.rank === rank)?.phase;
    return { rank, pid, spans, failedIn, endMs: Math.max(0.001, ...spans.map(({ endMs }) => endMs)) };
  });
}
type Row = ReturnType<typeof rowsOf>[number];

/** One shape for all of a rank's phases: 64 ranks as stacked bars would be 576 components. */
function Phases({ x, y, width, height, payload }: BarShapeProps) {
  const { spans, endMs, failedIn } = payload as Row;
  return (
    <g>
      {spans
        .filter(({ startMs }) => startMs >= 0)
        .map((span) => {
          const left = x + (span.startMs / endMs) * width;
          const room = ((span.endMs - span.startMs) / endMs) * width;
          return (
            <g key={span.phase}>
              <rect x={left} y={y} width={Math.max(0.5, room - 0.5)} height={height} fill={COLOURS[span.phase]} />
              {height > 12 && room > span.phase.length * LETTER_WIDTH + 6 && (
                <text className="phase-name" x={left + 4} y={y + height / 2}>
                  {span.phase}
                </text>
              )}
            </g>
          );
        })}
      {failedIn && <Sign state="failed" x={x + width + 3} y={y + height / 2 - 7} />}
    </g>
  );
}

function PhaseTimes({ payload }: { payload?: readonly { payload?: Row }[] }) {
  const row = payload?.[0]?.payload;
  if (!row) return null;
  const times = row.spans.map(({ phase, startMs, endMs }) => [
    phase,
    `${(endMs - startMs).toFixed(1)} ms${phase === row.failedIn ? ', failed' : ''}`,
  ]);
  return (
    <div className="chart-tooltip" role="status">
      <strong>Rank {row.rank}</strong> <span className="muted">pid {row.pid}</span>
      <Facts facts={Object.fromEntries(times) as Record<string, string>} />
    </div>
  );
}

export default memo(function PhaseTimeline({ exchange }: { exchange: Exchange }) {
  const originMs = originOf(exchange);
  const rows = rowsOf(exchange, originMs);
  const drawn = new Set(rows.flatMap(({ spans }) => spans.flatMap(({ phase, startMs }) => (startMs < 0 ? [] : phase))));
  const height = Math.min(rows.length > 8 ? 340 : 220, Math.max(110, rows.length * 42 + 30));
  return (
    <div className="chart stack tight">
      <BarChart
        responsive
        width="100%"
        height={height}
        layout="vertical"
        data={rows}
        title="Phases of each rank"
        barCategoryGap={rows.length > 16 ? 0.5 : '16%'}
        margin={{ top: 6, right: 22 }}
      >
        <CartesianGrid horizontal={false} />
        <XAxis type="number" tickFormatter={formatDuration} height={22} tickLine={false} />
        <YAxis
          type="category"
          dataKey="rank"
          tickFormatter={(rank: number) => `Rank\u00a0${rank}`}
          interval={Math.ceil(rows.length / 16) - 1}
          width={56}
          tickLine={false}
        />
        <Tooltip isAnimationActive={false} content={<PhaseTimes />} cursor={{ fill: 'var(--hover)' }} />
        <Bar dataKey="endMs" shape={Phases} isAnimationActive={false} />
      </BarChart>
      <div className="legend">
        {[...drawn].map((phase) => (
          <LineKey key={phase} stroke={COLOURS[phase]} width={8} strokeWidth={8}>
            {phase}
          </LineKey>
        ))}
        {exchange.errors.length > 0 && <Labelled state="failed">reported an error</Labelled>}
      </div>
      {originMs > 0 && (
        <p className="muted small">From when every rank was up, which took {formatDuration(originMs)}.</p>
      )}
    </div>
  );
});
