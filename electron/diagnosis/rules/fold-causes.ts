import { gravestFirst, CONFIDENCES } from '../../api/ranking';
import type { Suspicion } from '../suspicion';

const weaker = (a: Suspicion, b: Suspicion) =>
  gravestFirst(a, b) || CONFIDENCES.indexOf(a.confidence) - CONFIDENCES.indexOf(b.confidence);

/** One suspicion for each cause and job: the gravest and surest speaks, and the others add their evidence. */
export function foldCauses(suspicions: Suspicion[]): Suspicion[] {
  const folded = new Map<string, Suspicion>();
  for (const next of suspicions) {
    const key = `${next.cause}:${next.job}`;
    const earlier = folded.get(key) ?? next;
    const [lead, other] = weaker(earlier, next) > 0 ? [next, earlier] : [earlier, next];
    folded.set(key, {
      ...lead,
      evidence: [...new Set([...lead.evidence, ...other.evidence])],
      situation: { ...other.situation, ...lead.situation },
    });
  }
  return [...folded.values()];
}
