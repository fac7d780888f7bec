import { formatBytes, formatRate } from '../../present/format';
import type { Report } from '../../api/report';
import type { Series } from '../../api/status';
import { type Chart, type Maybe, part } from '../../present/blocks';

const METRICS: Record<Series['metric'], Pick<Chart, 'title' | 'format'>> = {
  fds: { title: 'Open fds', format: (count) => String(Math.round(count)) },
  'gpu-memory': { title: 'GPU memory', format: formatBytes },
  'pcie-rate': { title: 'PCIe rate', format: formatRate },
  'nvlink-rate': { title: 'NVLink rate', format: formatRate },
};

/** Not `Math.max(...values)`: a long series would overflow the stack. */
export const greatest = (values: number[]): number => values.reduce((a, b) => Math.max(a, b), -Infinity);

export const peakOf = ({ points }: Series): number => greatest(points.map(([, value]) => value));

export function chartsPart({ trends }: Report): Maybe {
  const charts = Object.entries(METRICS)
    .map(([metric, about]) => ({
      ...about,
      marks: trends.marks,
      series: trends.series.filter((series) => series.metric === metric && series.points.length > 1),
    }))
    .filter(({ series }) => series.some((one) => peakOf(one) > 0));
  return part('Recent trends', [charts.length && { kind: 'charts', charts }]);
}
