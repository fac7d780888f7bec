import type { Sighting } from './sighting';

/** Outermost first, as sglang and vLLM lay out their ranks. The other indices subdivide these. */
const DIMENSIONS = ['dp', 'pp', 'pcp', 'tp'];

/** A distinct number for each rank of a job: the one that its own logs use, as far as the titles tell. */
export function numberRanks(ranks: Pick<Sighting, 'number' | 'indices'>[]): number[] {
  const sizes = DIMENSIONS.map((name) => 1 + Math.max(...ranks.map(({ indices }) => indices[name] ?? 0)));
  const schemes = [
    ranks.map(({ number }) => number),
    // With data-parallel attention the TP index already counts across the whole job.
    ranks.map(({ indices }) => indices.tp),
    ranks.map(({ indices }) => DIMENSIONS.reduce((sum, name, i) => sum * (sizes[i] ?? 1) + (indices[name] ?? 0), 0)),
    ranks.map(({ indices }) => indices.ep),
  ];
  const distinct = (numbers: (number | undefined)[]): numbers is number[] =>
    !numbers.includes(undefined) && new Set(numbers).size === numbers.length;
  return schemes.find(distinct) ?? ranks.map((_rank, position) => position);
}
