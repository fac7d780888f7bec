import { spawnSync } from 'node:child_process';

/** One line of the benchmark table. `met` is left out where there is no goal. */
export interface Row {
  work: string;
  ours: string;
  against?: string;
  ratio?: number;
  goal?: string;
  met?: boolean;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs the contenders in turn, several times over, so that noise falls on all alike. Returns each one's median. */
export async function sideBySide(contenders, rounds = 5) {
  const samples = Object.keys(contenders).map((name) => [name, []]);
  for (let round = 0; round < rounds; round++) {
    for (const [name, values] of samples) values.push(await contenders[name]());
  }
  return Object.fromEntries(samples.map(([name, values]) => [name, median(values)]));
}

/** Runs a command to its end, and returns its wall time and output. */
export function timeCommand(file, args, { exitCodes = [0], ...options } = {}) {
  const start = performance.now();
  const run = spawnSync(file, args, { encoding: 'utf8', maxBuffer: 2 ** 28, ...options });
  const seconds = (performance.now() - start) / 1000;
  if (!exitCodes.includes(run.status)) throw new Error(`${file} failed: ${run.error?.message ?? run.stderr}`);
  return { seconds, stdout: run.stdout };
}
