import { valueOf } from '../../../../native-bridge/evidence/values';
import { formatBytes, named } from '../../../present/format';
import { found, gpusIn, type HostRule, NO_GPUS, notApplicable, pciePeerPairs, unknown } from './rule';

export const bar1: HostRule = {
  id: 'bar1',
  title: 'BAR1',
  causes: ['bar1-p2p-mapping'],
  judge({ gpus, pairs }) {
    if (!gpus.length) return NO_GPUS;
    // Other cards reach their peers without it, and ship with a small one.
    const peers = gpusIn(pciePeerPairs(pairs));
    const dependent = gpus.filter(({ index, name }) => peers.includes(index) && name.includes('GeForce'));
    if (!dependent.length) return notApplicable('Its size matters only to GeForce cards that advertise P2P over PCIe.');

    const sizes = dependent.flatMap((gpu) => {
      const [window, memory] = [valueOf(gpu.bar1)?.totalBytes, valueOf(gpu.memory)?.totalBytes];
      return window === undefined || memory === undefined ? [] : [{ index: gpu.index, window, memory }];
    });
    const small = sizes.filter(({ window, memory }) => window < memory);
    if (!small.length) {
      return sizes.length < dependent.length
        ? unknown('the driver did not give its size')
        : { detail: 'It covers all of each GPU’s memory.' };
    }
    const indices = small.map(({ index }) => index);
    return found({
      cause: 'bar1-p2p-mapping',
      severity: 'warning',
      confidence: 'possible',
      gpus: indices,
      summary: `BAR1 is smaller than the memory of ${named('GPU', indices)}, and P2P between GeForce cards goes through it.`,
      evidence: small.map(
        ({ index, window, memory }) => `GPU ${index}: BAR1 ${formatBytes(window)}, memory ${formatBytes(memory)}`,
      ),
    });
  },
};
