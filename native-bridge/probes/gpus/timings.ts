import { readdirSync } from 'node:fs';
import { orUndefined } from '../../evidence/values';
import { systemPath } from '../system';

export const SAMPLER_TIMINGS = {
  /** The longest that a sample waits before it answers with what is known. */
  waitMs: 700,
  firstWaitMs: 2000,
  /** The driver counts as hung after this long without an answer. */
  hungMs: 4000,
  hungAtStartMs: 10_000,
  /** Without persistence mode, starting wakes every GPU, and each takes seconds. */
  wakeMsPerGpu: 3000,
  /** How long a worker that is hung, or that has lost a GPU, is kept before it is replaced. */
  replaceMs: 30_000,
  /** After a failure, the wait doubles from the first of these to the second. */
  firstRetryMs: 1500,
  longestRetryMs: 15_000,
  absentRetryMs: 60_000,
  /** cuInit is heavy on a real host, so one that fails is retried less and less often. */
  longestCudaRetryMs: 300_000,
};

export type SamplerTimings = typeof SAMPLER_TIMINGS;

/** How long a library may take to start. Listing this folder does not enter the driver, so it cannot hang. */
export function startAllowanceMs(env: NodeJS.ProcessEnv, timings: SamplerTimings): number {
  const gpus = orUndefined(() => readdirSync(systemPath(env, '/proc/driver/nvidia/gpus'))) ?? [];
  return timings.hungAtStartMs + gpus.length * timings.wakeMsPerGpu;
}
