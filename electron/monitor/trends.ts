import type { Gpu, GpuSnapshot } from '../../native-bridge/evidence/gpus';
import type { Job, Rank } from '../../native-bridge/evidence/jobs';
import { valueOf } from '../../native-bridge/evidence/values';
import type { Finding } from '../api/finding';
import type { Series, Trends } from '../api/status';

/** The latest samples are all kept; before them one in each step, back to the span. */
const RECENT_POINTS = 120;
const STEP_MS = 15_000;
const SPAN_MS = 60 * 60_000;
const MARKS_KEPT = 100;

type Point = Series['points'][number];

function append(points: Point[], point: Point): void {
  // A clock that was set back would leave the points out of order.
  while ((points.at(-1)?.[0] ?? -Infinity) >= point[0]) points.pop();
  points.push(point);
  const ageing = points.length - 1 - RECENT_POINTS;
  if ((points[ageing]?.[0] ?? Infinity) - (points[ageing - 1]?.[0] ?? -Infinity) < STEP_MS) points.splice(ageing, 1);
  while ((points[0]?.[0] ?? Infinity) < point[0] - SPAN_MS) points.shift();
}

function rateOf(reading: Gpu['pcieRates']): number | undefined {
  const rates = valueOf(reading);
  return rates && rates.txBytesPerSecond + rates.rxBytesPerSecond;
}

const fdKey = (job: Job, rank: Rank) => `fds ${job.id} ${rank.pid}`;

/** The last hour of each GPU and of each rank on show, in bounded memory. */
export class TrendStore {
  private series = new Map<string, Series>();
  private marks: Trends['marks'] = [];

  record(now: number, { driver, gpus }: GpuSnapshot, jobs: Job[]): void {
    const next = new Map<string, Series>();
    const add = (key: string, about: Omit<Series, 'points'>, value: number | null | undefined) => {
      const points = this.series.get(key)?.points ?? [];
      if (typeof value === 'number') append(points, [now, value]);
      if (points.length) next.set(key, { ...about, points });
    };

    for (const { index: gpu, memory, pcieRates, nvlinkRates } of gpus) {
      // A driver that does not answer leaves a gap, rather than a flat line of its last values.
      const addOfGpu = (metric: Series['metric'], value: number | undefined, limit?: number) =>
        add(`${metric} ${gpu}`, { metric, label: `GPU ${gpu}`, gpu, limit }, driver.state === 'ok' ? value : undefined);
      addOfGpu('gpu-memory', valueOf(memory)?.usedBytes, valueOf(memory)?.totalBytes);
      addOfGpu('pcie-rate', rateOf(pcieRates));
      addOfGpu('nvlink-rate', rateOf(nvlinkRates));
    }
    for (const job of jobs) {
      for (const each of job.ranks) {
        const { rank, fds, exitedAt } = each;
        const label = jobs.length > 1 ? `Rank ${rank} (pid ${each.pid})` : `Rank ${rank}`;
        const about = { metric: 'fds', label, job: job.id, rank, limit: fds.softLimit ?? undefined } as const;
        add(fdKey(job, each), about, exitedAt === undefined ? fds.open : undefined);
      }
    }
    this.series = next;
    this.marks = this.marks.filter(({ at }) => at >= now - SPAN_MS);
  }

  mark({ cause, severity, title }: Finding, at: number): void {
    this.marks = [...this.marks, { at, cause, severity, title }].slice(-MARKS_KEPT);
  }

  fdCounts(job: Job, rank: Rank): Point[] {
    return this.series.get(fdKey(job, rank))?.points ?? [];
  }

  /** A copy, which later samples leave alone. */
  read(): Trends {
    const series = [...this.series.values()].map((each) => ({ ...each, points: [...each.points] }));
    return { series, marks: this.marks };
  }
}
