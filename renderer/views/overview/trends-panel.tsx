import { lazy, memo, Suspense, useEffect, useRef, useState, type RefObject } from 'react';
import type { Trends } from '../../../electron/api/status';
import { Loading } from '../../components/notice';
import { Panel } from '../../components/panel';
import { call } from '../../connection/engine';
import type { Recording } from '../../state/tab';
import { createStore, useStore } from '../../state/store';

const TrendCharts = lazy(() => import('../../charts/trend-charts'));

const REFRESH_MS = 15_000;
/** Until there are enough samples for a line. */
const RETRY_MS = 2000;

const liveTrends = createStore<{ machine?: string; trends: Trends } | undefined>(undefined);

const drawable = (trends?: Trends): trends is Trends => trends?.series.some(({ points }) => points.length > 1) ?? false;

/** Charts take the most CPU on this screen, so they are refreshed only while they are visible. */
function useInView(element: RefObject<Element | null>): boolean {
  const [inView, setInView] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setInView(entries.at(-1)?.isIntersecting ?? false));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return inView;
}

function useLiveTrends(wanted: boolean, machine?: string): Trends | undefined {
  const latest = useStore(liveTrends);
  const trends = latest?.machine === machine ? latest?.trends : undefined;
  const everyMs = drawable(trends) ? REFRESH_MS : RETRY_MS;
  useEffect(() => {
    if (!wanted) return;
    // A lost connection has its own banner, and the old charts are better than none.
    const refresh = () =>
      document.hidden ||
      call('status.trends', null).then(
        (next) => liveTrends.set({ machine, trends: next }),
        () => undefined,
      );
    void refresh();
    const timer = setInterval(refresh, everyMs);
    return () => clearInterval(timer);
  }, [wanted, machine, everyMs]);
  return trends;
}

export const TrendsPanel = memo(({ recorded, machine }: { recorded?: Recording; machine?: string }) => {
  const frame = useRef<HTMLDivElement>(null);
  const live = useLiveTrends(useInView(frame) && !recorded, machine);
  const trends = recorded ? recorded.trends : live;
  return (
    <div ref={frame}>
      <Panel title="Recent history">
        {drawable(trends) ? (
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
    </div>
  );
});
