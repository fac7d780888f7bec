import { valueOf } from '../../../native-bridge/evidence/values';
import type { Report } from '../../api/report';
import { list, type Maybe, part, tableBlock, text } from '../../present/blocks';
import { gpuTable, oldValuesWarning } from '../../present/status/gpus';
import { handleTypesByGpu } from '../../present/status/handle-types';
import { pairTable } from '../../present/status/pairs';
import { chartsOf, peakOf } from '../../present/status/trends';
import { when } from './wording';

export const topologyPart = ({ status }: Report): Maybe =>
  part('Topology', [
    text(status.gpus.length ? oldValuesWarning(status) : `No GPU was seen. ${status.driver.reason ?? ''}`),
    (status.gpus.length > 0 || status.jobs.length > 0) && { kind: 'topology', status },
    tableBlock(gpuTable({ status, when }, 'report')),
    tableBlock(pairTable(status, (names) => names.join(', '))),
    list((valueOf(status.xids) ?? []).map(({ at, gpu, xid }) => `Xid ${xid} on GPU ${gpu} ${when(at)}`)),
  ]);

export const handleTypesPart = ({ status }: Report): Maybe =>
  part('Handle types', [tableBlock(handleTypesByGpu({ status, when }))]);

export function chartsPart({ trends }: Report): Maybe {
  const charts = chartsOf(trends).filter(({ series }) => series.some((one) => peakOf(one) > 0));
  return part('Recent trends', [charts.length && { kind: 'charts', charts }]);
}
