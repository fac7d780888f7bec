// What the NVLink fabric needs from the host: an IMEX channel and the fabric manager.
import { valueOf } from '../../../../native-bridge/evidence/values';
import { listed, named } from '../../../present/format';
import { eachSubject, found, type HostRule, notApplicable, severityIfMissing, unknown } from './rule';

export const imex: HostRule = {
  id: 'imex',
  title: 'IMEX channels',
  causes: ['imex-channel-missing', 'fabric-unsupported'],
  needsGpus: true,
  judge({ gpus, host, subjects }) {
    const devices = gpus.flatMap(({ index, cuda }) => (cuda.state === 'ok' ? [{ index, ...cuda.value }] : []));
    if (!devices.length) return unknown('CUDA did not say which handle types the GPUs have');
    const able = devices.filter(({ advertised }) => valueOf(advertised.fabric)).map(({ index }) => index);
    if (!able.length) {
      return found({
        cause: 'fabric-unsupported',
        severity: 'info',
        confidence: 'confirmed',
        summary: 'These GPUs have no FABRIC handles, as on most workstations. Ranks on one host use POSIX fds instead.',
        evidence: ['No GPU advertises the FABRIC handle type'],
      });
    }

    return eachSubject(subjects, (subject) => {
      const severity = severityIfMissing(subject, 'fabric');
      if (!severity) return undefined;
      const channels = subject.members[0].imexChannels;
      if (channels.state !== 'ok') return unknown(channels.reason);
      if (channels.value.length) return { detail: `${listed(channels.value)} can be opened by ${subject.name}.` };
      return found({
        cause: 'imex-channel-missing',
        severity,
        confidence: 'likely',
        summary: `FABRIC handles are advertised, but ${subject.name} has no IMEX channel. Ranks on one host can use POSIX fds instead.`,
        evidence: [
          `FABRIC is advertised by ${named('GPU', able)}`,
          '/dev/nvidia-caps-imex-channels holds no channel that can be opened',
          host.imexMajor === undefined
            ? '/proc/devices does not list nvidia-caps-imex-channels'
            : `/proc/devices lists nvidia-caps-imex-channels with major ${host.imexMajor}`,
        ],
      });
    });
  },
};

export const fabricManager: HostRule = {
  id: 'fabric-manager',
  title: 'Fabric manager',
  causes: ['fabric-manager-not-ready'],
  needsGpus: true,
  judge({ gpus, host: { fabricManagerSeen } }) {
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
