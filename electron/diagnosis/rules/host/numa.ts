import { valueOf } from '../../../../native-bridge/evidence/values';
import { named } from '../../../present/format';
import { type HostRule, NO_GPUS, notApplicable, unknown } from './rule';
import { foundIn, eachSubject, isParallelJob } from './subjects';

export const numa: HostRule = {
  id: 'numa',
  title: 'NUMA',
  causes: ['cumem-host-numa'],
  judge(facts) {
    const { gpus, host } = facts;
    if (!gpus.length) return NO_GPUS;
    if (host.numa.state === 'unsupported') return notApplicable('This kernel has no NUMA nodes.');
    if (host.numa.state !== 'ok') return unknown(host.numa.reason);
    const { withMemory, withCpus } = host.numa.value;

    const stranded = gpus.flatMap(({ index, numaNode }) => {
      const node = valueOf(numaNode) ?? -1;
      const lacks = [!withMemory.includes(node) && 'memory', !withCpus.includes(node) && 'CPUs'].filter(Boolean);
      return node >= 0 && lacks.length
        ? [{ index, evidence: `GPU ${index} is on node ${node}, which has no ${lacks.join(' or ')}` }]
        : [];
    });
    if (!stranded.length) return { detail: 'No GPU is on a node without memory or CPUs.' };
    const indices = stranded.map(({ index }) => index);

    return eachSubject(facts, (subject) => {
      if (subject.job && !isParallelJob(subject)) return undefined;
      const node = `The NUMA node of ${named('GPU', indices)} lacks memory or CPUs`;
      if (valueOf(subject.members[0].environment)?.NCCL_CUMEM_HOST_ENABLE === '0') {
        return { detail: `${node}, but ${subject.name} has NCCL_CUMEM_HOST_ENABLE=0.` };
      }
      return foundIn(subject, [], {
        cause: 'cumem-host-numa',
        severity: 'warning',
        confidence: 'possible',
        gpus: indices,
        summary: `${node}, so NCCL’s host allocations can fail for ${subject.name}.`,
        evidence: stranded.map(({ evidence }) => evidence),
      });
    });
  },
};
