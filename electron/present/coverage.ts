import type { Proof } from '../api/status';

export interface Coverage {
  /** `verified` only when every test ran and passed. If only some did, and none failed, it is `partial`. */
  state: Proof['state'] | 'partial' | 'untested';
  verified: number;
  failed: number;
  untested: number;
}

/** How far one transport is proved. `states` are those of the tests that ran, of `expected` in all. */
export function coverageOf(states: Proof['state'][], expected: number): Coverage {
  const count = (wanted: Proof['state']) => states.filter((state) => state === wanted).length;
  const counts = {
    verified: count('verified'),
    failed: count('failed'),
    untested: Math.max(0, expected - states.length),
  };
  if (counts.failed) return { state: 'failed', ...counts };
  if (counts.verified) return { state: counts.verified < expected ? 'partial' : 'verified', ...counts };
  return { state: states.length ? 'unavailable' : 'untested', ...counts };
}
