import type { P2pBlockers } from '../../../native-bridge/evidence/host';
import { valueOf } from '../../../native-bridge/evidence/values';
import { named, listed } from '../../present/format';
import type { Suspicion } from '../suspicion';

/**
 * Whether /sys shows the IOMMU or ACS in the path between these GPUs. Many working hosts show the same, so this is an
 * error only for a caller that has seen a transfer between them go wrong.
 */
export function suspectBlockedP2p(blockers: P2pBlockers, gpuIndices: number[]): Suspicion | undefined {
  const gpus = blockers.gpus.filter(({ index }) => gpuIndices.includes(index));
  if (gpus.length < 2) return undefined;
  const translated = gpus.filter(({ iommu }) => valueOf(iommu)?.startsWith('DMA'));
  const redirecting = gpus.flatMap(({ bridges }) => bridges).filter(({ redirects }) => valueOf(redirects));
  const acsBridges = [...new Set(redirecting.map(({ busId }) => busId))];
  if (!translated.length && !acsBridges.length) return undefined;

  const indices = gpus.map(({ index }) => index);
  const obstacles = [translated.length && 'translated by the IOMMU', acsBridges.length && 'redirected by ACS'];
  return {
    cause: 'p2p-blocked-iommu-acs',
    severity: 'error',
    confidence: 'likely',
    gpus: indices,
    summary: `Peer traffic between ${named('GPU', indices)} is ${obstacles.filter(Boolean).join(' and ')}, which can drop or stall it.`,
    evidence: [
      ...translated.map(({ index, busId, iommu }) => `GPU ${index} (${busId}): IOMMU group type ${valueOf(iommu)}`),
      ...(acsBridges.length ? [`ACS redirects requests or completions on ${listed(acsBridges)}`] : []),
      `IOMMU options on the kernel command line: ${blockers.kernelOptions.join(' ') || 'none'}`,
    ],
    verify: { kind: 'pairs', gpus: indices },
    situation: { acsBridges },
  };
}
