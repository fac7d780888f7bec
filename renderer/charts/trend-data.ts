import type { Series } from '../../electron/api/status';
import { MOST_SERIES, scaleOf } from '../../electron/present/status/trends';

const MOST_POINTS = 120;

/** The series that are nearest their limits, thinned to rows for one chart. Series N is the column `vN`. */
export function chartOf(all: Series[]) {
  const { ranked, limit, top, start, end } = scaleOf(all);
  const series = all.filter((one) => ranked.indexOf(one) < MOST_SERIES);
  const step = Math.max(1, (end - start) / MOST_POINTS);

  const buckets = new Map<number, Record<string, number> & { at: number }>();
  series.forEach(({ points }, index) => {
    for (const [at, value] of points) {
      const bucket = Math.floor((at - start) / step);
      const row = buckets.get(bucket) ?? { at };
      // The peak, since a spike is what the operator is looking for.
      buckets.set(bucket, { ...row, [`v${index}`]: Math.max(value, row[`v${index}`] ?? 0) });
    }
  });

  return { series, rows: [...buckets.values()].sort((a, b) => a.at - b.at), limit, top };
}
