import type { Proof } from '../../api/status';

export interface Coverage {
  /** `verified` only when no test is missing. What passed while others were skipped is `partial`. */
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
  if (counts.verified) return { state: counts.untested ? 'partial' : 'verified', ...counts };
  return { state: states.length ? 'unavailable' : 'untested', ...counts };
}

/** The same for one GPU's own memory, at each of its peers. What works within a GPU counts only where it has none. */
export function coverageOfGpu(proofs: Proof[], gpu: number, gpuCount: number): Coverage {
  const counting = proofs.filter(
    ({ from, to, state, stale }) => from === gpu && !stale && (to !== gpu || gpuCount === 1 || state === 'failed'),
  );
  return coverageOf(
    counting.map(({ state }) => state),
    Math.max(1, gpuCount - 1),
  );
}
