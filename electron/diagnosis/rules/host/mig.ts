import { valueOf } from '../../../../native-bridge/evidence/values';
import { sentence, named } from '../../../present/format';
import { failureOf, type HostRule, NO_GPUS, unknown } from './rule';
import { foundIn, eachSubject, isParallelJob } from './subjects';

export const mig: HostRule = {
  id: 'mig',
  title: 'MIG',
  causes: ['mig-no-p2p'],
  judge(facts) {
    const { gpus } = facts;
    if (!gpus.length) return NO_GPUS;
    const split = gpus.filter((gpu) => valueOf(gpu.mig)).map(({ index }) => index);
    if (!split.length) {
      const reason = failureOf(...gpus.map((gpu) => gpu.mig));
      return reason ? unknown(reason) : { detail: 'No GPU is in MIG mode.' };
    }

    return eachSubject(facts, (subject) => {
      const onInstances = subject.members.filter(
        ({ rank, environment }) =>
          valueOf(environment)?.CUDA_VISIBLE_DEVICES?.includes('MIG-') ||
          rank?.gpus.some(({ gpu }) => split.includes(gpu)),
      );
      if (subject.job && !(isParallelJob(subject) && onInstances.length)) return undefined;
      return foundIn(subject, onInstances, {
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
