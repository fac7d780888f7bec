import { TRANSPORT_TRAITS } from '../../../../native-bridge/evidence/transports';
import { listed } from '../../../present/format';
import { groupsBy } from '../../../present/grouping';
import { gpusAtEnds } from '../../../present/status/handle-types';
import { hardwareExchange } from '../../checks';
import type { LiveEvidence, Warning } from './evidence';

/** Pairs whose latest test failed. Monitoring cannot see this, so it stays until they pass or the host changes. */
export function judgeProofs({ proofs }: LiveEvidence): Warning[] {
  const failed = proofs.filter(({ state, stale }) => state === 'failed' && !stale);
  return groupsBy(failed, ({ cause }) => cause).map((alike) => {
    const { cause = 'exchange-failed' } = alike[0];
    const gpus = gpusAtEnds(alike);
    const pairs = (some: typeof alike) => listed([...new Set(some.map(({ from, to }) => `${from}→${to}`))]);
    return {
      id: `failed-test:${cause}`,
      cause,
      severity: 'error',
      confidence: 'confirmed',
      gpus,
      summary: `The latest test of sharing memory failed for GPU ${pairs(alike)}.`,
      evidence: groupsBy(alike, ({ transport }) => transport).map(
        (some) =>
          `${TRANSPORT_TRAITS[some[0].transport].label}: ${pairs(some)}, at ${new Date(some[0].at).toISOString()}`,
      ),
      verify: { kind: 'pairs', gpus },
      reproduce: hardwareExchange(gpus, alike[0].transport),
    };
  });
}
