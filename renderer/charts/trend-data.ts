import type { Series } from '../../electron/api/status';

const MOST_SERIES = 8;
const MOST_POINTS = 120;
/** A limit this many times the highest value would flatten every line, so it is only named. */
const FAR_LIMIT = 50;

export const latestOf = ({ points }: Series): number => points.at(-1)?.[1] ?? 0;

const pressure = (series: Series) => latestOf(series) / (series.limit ?? 1);

/** The series that are nearest their limits, thinned to rows for one chart. Series N is the column `vN`. */
export function chartOf(all: Series[]) {
  const pressed = [...all].sort((a, b) => pressure(b) - pressure(a)).slice(0, MOST_SERIES);
  const series = all.filter((one) => pressed.includes(one));
  const start = Math.min(...series.map(({ points }) => points[0]?.[0] ?? Infinity));
  const end = Math.max(...series.map(({ points }) => points.at(-1)?.[0] ?? 0));
  const step = Math.max(1, (end - start) / MOST_POINTS);

  const buckets = new Map<number, Record<string, number> & { at: number }>();
  let highest = 1;
  series.forEach(({ points }, index) => {
    for (const [at, value] of points) {
      const bucket = Math.floor((at - start) / step);
      const row = buckets.get(bucket) ?? { at };
      // The peak, since a spike is what the operator is looking for.
      buckets.set(bucket, { ...row, [`v${index}`]: Math.max(value, row[`v${index}`] ?? 0) });
      highest = Math.max(highest, value);
    }
  });

  const limit = pressed[0]?.limit;
  const fits = limit !== undefined && limit >= highest && limit <= highest * FAR_LIMIT;
  const top = fits ? limit : 2 * Math.ceil(Number((highest * 0.6).toPrecision(2)));
  return { series, rows: [...buckets.values()].sort((a, b) => a.at - b.at), limit, top };
}
