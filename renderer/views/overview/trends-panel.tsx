import { lazy, memo, Suspense, useEffect } from 'react';
import type { Trends } from '../../../electron/api/status';
import { Loading } from '../../components/notice';
import { Panel } from '../../components/panel';
import { call } from '../../connection/engine';
import type { Recording } from '../../state/recording';
import { createStore, useStore } from '../../state/store';

const TrendCharts = lazy(() => import('../../charts/trend-charts'));

/** Charts are the dearest thing on this screen to draw, so they lag the figures, and wait for the first paint. */
const FIRST_MS = 2500;
const REFRESH_MS = 10_000;

const liveTrends = createStore<{ machine?: string; trends: Trends } | undefined>(undefined);

function useLiveTrends(wanted: boolean, machine?: string): Trends | undefined {
  useEffect(() => {
    if (!wanted) return;
    function refresh() {
      // A lost connection has its own banner, and the old charts are better than none.
      if (!document.hidden)
        call('status.trends', null).then(
          (trends) => liveTrends.set({ machine, trends }),
          () => undefined,
        );
    }
    const first = setTimeout(refresh, FIRST_MS);
    const later = setInterval(refresh, REFRESH_MS);
    return () => [first, later].forEach(clearTimeout);
  }, [wanted, machine]);
  const latest = useStore(liveTrends);
  return latest?.machine === machine ? latest?.trends : undefined;
}

export const TrendsPanel = memo(function TrendsPanel({
  recorded,
  machine,
}: {
  recorded?: Recording;
  machine?: string;
}) {
  const live = useLiveTrends(!recorded, machine);
  const trends = recorded ? recorded.trends : live;
  return (
    <Panel title="Recent history">
      {trends?.series.some(({ points }) => points.length > 1) ? (
        <Suspense fallback={<Loading>Drawing the charts.</Loading>}>
          <TrendCharts trends={trends} />
        </Suspense>
      ) : (
        <p className="muted">
          {recorded
            ? 'This recording holds too few samples for a chart.'
            : 'Charts of fds, memory and link rates appear once a GPU or a rank has been watched for a few seconds.'}
        </p>
      )}
    </Panel>
  );
});
