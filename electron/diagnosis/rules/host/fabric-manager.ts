import { valueOf } from '../../../../native-bridge/evidence/values';
import { named } from '../../../present/format';
import { found, type HostRule, NO_GPUS, notApplicable, unknown } from './rule';

export const fabricManager: HostRule = {
  id: 'fabric-manager',
  title: 'Fabric manager',
  causes: ['fabric-manager-not-ready'],
  judge({ gpus, host: { fabricManagerSeen } }) {
    if (!gpus.length) return NO_GPUS;
    const refused = gpus.some(({ cuda }) => cuda.state !== 'ok' && cuda.reason.includes('SYSTEM_NOT_READY'));
    const unready = gpus.flatMap(({ index, fabric }) => {
      const { state = 'complete', healthy = true } = valueOf(fabric) ?? {};
      return state === 'complete' && healthy
        ? []
        : [{ index, state: state === 'complete' ? 'complete but unhealthy' : state }];
    });
    if (!refused && fabricManagerSeen === undefined) return notApplicable('There is no NVSwitch.');
    if (!refused && !unready.length) {
      // A container cannot see the manager's process, so a working CUDA is the better evidence.
      return gpus.some(({ cuda }) => cuda.state === 'ok')
        ? { detail: 'CUDA starts, and no GPU reports an unready NVSwitch fabric.' }
        : unknown('CUDA did not start, for another reason');
    }
    const indices = unready.map(({ index }) => index);
    return found({
      cause: 'fabric-manager-not-ready',
      severity: refused ? 'error' : 'warning',
      confidence: refused ? 'confirmed' : 'likely',
      alternatives: refused ? [] : ['nvls-multicast-broken'],
      gpus: indices,
      summary: refused
        ? 'CUDA cannot start, because the NVSwitch fabric is not ready.'
        : `The NVSwitch fabric is not ready for ${named('GPU', indices)}.`,
      evidence: [
        ...(refused ? ['cuInit gave 802, system not yet initialized'] : []),
        ...unready.map(({ index, state }) => `GPU ${index}: fabric state ${state}`),
        ...(fabricManagerSeen === false ? ['No nv-fabricmanager is among the visible processes'] : []),
      ],
    });
  },
};
