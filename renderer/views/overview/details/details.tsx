import type { Status } from '../../../../electron/api/status';
import { useStore } from '../../../state/store';
import { selection } from '../state';
import { GpuDetails } from './gpu-details';
import { PairDetails } from './pair-details';
import { RankDetails } from './rank-details';

/** Looked up anew in each status, so that open details stay live. */
export function Details({ status }: { status: Status }) {
  const subject = useStore(selection);
  if (!subject) return null;
  if (subject.kind === 'pair') return <PairDetails status={status} a={subject.a} b={subject.b} />;
  if (subject.kind === 'gpu') {
    const gpu = status.gpus.find(({ index }) => index === subject.gpu);
    return gpu && <GpuDetails status={status} gpu={gpu} />;
  }
  const job = status.jobs.find(({ id }) => id === subject.job);
  const rank = job?.ranks.find(({ pid }) => pid === subject.pid);
  return job && rank && <RankDetails status={status} job={job} rank={rank} />;
}
