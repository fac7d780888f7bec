import { valueOf } from '../../../../native-bridge/evidence/values';
import { listed, named } from '../../../present/format';
import { found, type HostRule, NO_GPUS, unknown } from './rule';
import { eachSubject, foundIn, severityIfMissing } from './subjects';

export const imex: HostRule = {
  id: 'imex',
  title: 'IMEX channels',
  causes: ['imex-channel-missing', 'fabric-unsupported'],
  judge(facts) {
    const { gpus, host } = facts;
    const devices = gpus.flatMap(({ index, cuda }) => (cuda.state === 'ok' ? [{ index, ...cuda.value }] : []));
    if (!devices.length) return gpus.length ? unknown('CUDA did not say which handle types the GPUs have') : NO_GPUS;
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

    return eachSubject(facts, (subject) => {
      const severity = severityIfMissing(subject, 'fabric');
      if (!severity) return undefined;
      const channels = subject.members[0].imexChannels;
      if (channels.state !== 'ok') return unknown(channels.reason);
      if (channels.value.length) return { detail: `${listed(channels.value)} can be opened by ${subject.name}.` };
      return foundIn(subject, subject.members, {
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
