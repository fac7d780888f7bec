import { readdirSync } from 'node:fs';
import { attempt, valueOf } from '../../evidence/values';
import { systemPath } from '../system';

export const SAMPLER_TIMINGS = {
  /** The longest that a sample waits before it answers with what is known. */
  patienceMs: 700,
  firstPatienceMs: 2000,
  /** The silence after which the driver counts as hung. */
  hungMs: 4000,
  hungAtStartMs: 10_000,
  /** Without persistence mode, starting wakes every GPU, and each takes seconds. */
  wakeMsPerGpu: 3000,
  /** How long a worker that is hung, or that has lost a GPU, is kept before it gives way to a new one. */
  replaceMs: 30_000,
  /** After a failure, the wait doubles from the first of these to the second. */
  firstRetryMs: 1500,
  longestRetryMs: 15_000,
  absentRetryMs: 60_000,
  /** cuInit is heavy on a real host, so one that fails is tried ever more seldom. */
  longestCudaRetryMs: 300_000,
};

export type SamplerTimings = typeof SAMPLER_TIMINGS;

/** How long a library may take to start. Listing this folder does not enter the driver, so it cannot hang. */
export function startAllowanceMs(env: NodeJS.ProcessEnv, timings: SamplerTimings): number {
  const gpus = valueOf(attempt(() => readdirSync(systemPath(env, '/proc/driver/nvidia/gpus')))) ?? [];
  return timings.hungAtStartMs + gpus.length * timings.wakeMsPerGpu;
}
