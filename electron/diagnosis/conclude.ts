import type { Finding, Result } from '../api/finding';
import type { Suspicion } from './suspicion';

const ORDER = ['error', 'warning', 'info'];

/** Findings with their fixes: the most severe first, and otherwise in the order given. */
export function conclude(suspicions: Suspicion[]): Finding[] {
  return suspicions
    .map(({ situation: _situation, ...suspicion }) => ({
      id: [suspicion.cause, suspicion.job, suspicion.ranks, suspicion.gpus].join(':'),
      title: suspicion.cause,
      explanation: '',
      alternatives: [],
      ranks: [],
      gpus: [],
      fixes: [],
      ...suspicion,
    }))
    .sort((a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity));
}

interface Outcome {
  emulated: boolean;
  /** The sentence for when nothing is wrong. */
  healthy: string;
  /** Set when the evidence cannot show that all is well: the sentence that says why. */
  unknown?: string;
  at?: number;
}

/** The one place where findings become a verdict. */
export function resultOf(findings: Finding[], { emulated, healthy, unknown, at = Date.now() }: Outcome): Result {
  const error = findings.find(({ severity }) => severity === 'error');
  const warning = findings.find(({ severity }) => severity === 'warning');
  const result = (verdict: Result['verdict'], summary: string): Result => ({
    schemaVersion: 1,
    at,
    verdict,
    summary,
    emulated,
    findings,
  });
  if (error) return result('failing', error.summary);
  if (unknown !== undefined) return result('unknown', unknown);
  return warning ? result('degraded', warning.summary) : result('healthy', healthy);
}
