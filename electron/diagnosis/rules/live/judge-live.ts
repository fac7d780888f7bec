import { judgeDriver } from './driver';
import type { LiveEvidence, Warning } from './evidence';
import { judgeAbsences, judgeExits } from './exits';
import { judgeFds } from './fds';
import { judgeLinks } from './links';
import { judgeNamespaces, judgeSharedGpus } from './placement';
import { judgeProofs } from './proofs';
import { judgeXids } from './xids';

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
