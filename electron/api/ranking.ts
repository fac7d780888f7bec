// The order of severities and confidences. Apart from the schemas, so that sorting does not load zod.
export const SEVERITIES = ['error', 'warning', 'info'] as const;
export const CONFIDENCES = ['confirmed', 'likely', 'possible'] as const;
export const HEADLINES = [
  'healthy',
  'not-ipc',
  'no-error-seen',
  'degraded',
  'failing',
  'unknown',
  'unavailable',
] as const;

interface Graded {
  severity: (typeof SEVERITIES)[number];
}

export const gravestFirst = (a: Graded, b: Graded): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

/** The gravest severity among these, unless they are all merely information. */
export const worstTrouble = (items: Graded[]): 'error' | 'warning' | undefined =>
  (['error', 'warning'] as const).find((level) => items.some(({ severity }) => severity === level));
