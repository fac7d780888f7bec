import type { Proof } from '../api/status';

/** `verified` only when every test ran and passed. If only some did, and none failed, it is `partial`. */
export type Coverage = Proof['state'] | 'partial' | 'untested';

/** How far one transport is proved. `states` are those of the tests that ran, of `expected` in all. */
export function coverageOf(states: Proof['state'][], expected: number): Coverage {
  const verified = states.filter((state) => state === 'verified').length;
  if (states.includes('failed')) return 'failed';
  if (verified) return verified < expected ? 'partial' : 'verified';
  return states.length ? 'unavailable' : 'untested';
}
