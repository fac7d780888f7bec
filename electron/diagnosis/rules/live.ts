import { judgeDriver } from './live-driver';
import type { LiveEvidence, Warning } from './live-evidence';
import { judgeAbsences, judgeExits } from './live-exits';
import { judgeFds } from './live-fds';
import { judgeLinks } from './live-links';
import { judgeNamespaces, judgeSharedGpus } from './live-placement';
import { judgeProofs } from './live-proofs';
import { judgeXids } from './live-xids';

/** Every early warning, from the hardware up, so that a cause comes before what follows from it. */
export function judgeLive(evidence: LiveEvidence, fromLogs: Warning[] = []): Warning[] {
  // Other GPU processes are shown together when they share a parent, which does not make them peers.
  const ofPeers = evidence.jobs.filter(({ framework }) => framework !== 'other');
  const warnings: Warning[] = [
    ...judgeDriver(evidence.snapshot).map((suspicion) => ({ id: suspicion.cause, ...suspicion })),
    ...judgeXids(evidence),
    ...judgeLinks(evidence),
    ...judgeProofs(evidence),
    ...fromLogs,
    ...evidence.jobs.flatMap((job) => judgeFds(job, evidence)),
    ...ofPeers.flatMap((job) => [
      ...judgeNamespaces(job),
      ...judgeSharedGpus(job, evidence),
      ...judgeExits(job, evidence),
      ...judgeAbsences(job, evidence),
    ]),
  ];

  // A log and a live count can show one and the same trouble.
  const byId = new Map<string, Warning>();
  for (const warning of warnings) {
    const first = byId.get(warning.id);
    const own: Warning = fromLogs.includes(warning) ? warning : { verify: { kind: 'live' }, ...warning };
    byId.set(warning.id, first ? { ...first, evidence: [...first.evidence, ...warning.evidence] } : own);
  }
  return [...byId.values()];
}
