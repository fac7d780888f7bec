import { valueOf } from '../../../../native-bridge/evidence/values';
import { named, sentence } from '../../../present/format';
import { eachSubject, found, type HostRule, isParallelJob, unknownIf } from './rule';

export const mig: HostRule = {
  id: 'mig',
  title: 'MIG',
  causes: ['mig-no-p2p'],
  needsGpus: true,
  judge({ gpus, subjects }) {
    const split = gpus.filter((gpu) => valueOf(gpu.mig)).map(({ index }) => index);
    if (!split.length) return unknownIf(...gpus.map((gpu) => gpu.mig)) ?? { detail: 'No GPU is in MIG mode.' };

    return eachSubject(subjects, (subject) => {
      const onInstances = subject.members.filter(
        ({ rank, environment }) =>
          valueOf(environment)?.CUDA_VISIBLE_DEVICES?.includes('MIG-') ||
          rank?.gpus.some(({ gpu }) => split.includes(gpu)),
      );
      if (subject.job && !(isParallelJob(subject) && onInstances.length)) return undefined;
      return found({
        blamed: onInstances,
        cause: 'mig-no-p2p',
        severity: subject.job ? 'warning' : 'info',
        confidence: subject.job ? 'likely' : 'confirmed',
        gpus: split,
        summary: subject.job
          ? sentence(`${subject.name} has ranks on MIG instances, which cannot share memory with one another.`)
          : `MIG is on for ${named('GPU', split)}, and its instances cannot share memory with one another.`,
        evidence: [`NVML reports MIG mode on ${named('GPU', split)}`],
      });
    });
  },
};
