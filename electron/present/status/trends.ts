// The charts of the recent past.
import type { Series, Trends } from '../../api/status';
import { formatBytes, formatRate } from '../format';

export interface Chart {
  title: string;
  format(value: number): string;
  series: Series[];
  marks: Trends['marks'];
}

const METRICS: Record<Series['metric'], Pick<Chart, 'title' | 'format'>> = {
  fds: { title: 'Open fds', format: (count) => String(Math.round(count)) },
  'gpu-memory': { title: 'GPU memory', format: formatBytes },
  'pcie-rate': { title: 'PCIe traffic', format: formatRate },
  'nvlink-rate': { title: 'NVLink traffic', format: formatRate },
};

/** One for each metric that has enough samples for a line. */
export const chartsOf = ({ series, marks }: Trends): Chart[] =>
  Object.entries(METRICS)
    .map(([metric, about]) => ({
      ...about,
      marks,
      series: series.filter((one) => one.metric === metric && one.points.length > 1),
    }))
    .filter((chart) => chart.series.length);

/** Not `Math.max(...values)`: a long series would overflow the stack. */
export const greatest = (values: number[]): number => values.reduce((a, b) => Math.max(a, b), -Infinity);

export const peakOf = ({ points }: Series): number => greatest(points.map(([, value]) => value));
