import { valueOf } from '../../../../native-bridge/evidence/values';
import { named } from '../../../present/format';
import { eachSubject, found, type HostRule, isParallelJob, notApplicable, unknown, unknownIf } from './rule';

export const numa: HostRule = {
  id: 'numa',
  title: 'NUMA',
  causes: ['cumem-host-numa'],
  needsGpus: true,
  judge({ gpus, host, subjects }) {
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
    if (!stranded.length) {
      return (
        unknownIf(...gpus.map(({ numaNode }) => numaNode)) ?? { detail: 'No GPU is on a node without memory or CPUs.' }
      );
    }
    const indices = stranded.map(({ index }) => index);

    return eachSubject(subjects, (subject) => {
      if (subject.job && !isParallelJob(subject)) return undefined;
      const node = `The NUMA node of ${named('GPU', indices)} lacks memory or CPUs`;
      if (valueOf(subject.members[0].environment)?.NCCL_CUMEM_HOST_ENABLE === '0') {
        return { detail: `${node}, but ${subject.name} has NCCL_CUMEM_HOST_ENABLE=0.` };
      }
      return found({
        blamed: [],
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
