export const SAMPLER_TIMINGS = {
  /** The longest that a sample waits before it answers with what is known. */
  patienceMs: 700,
  firstPatienceMs: 2000,
  /** The silence after which the driver counts as hung. Opening a GPU without persistence mode takes seconds. */
  hungMs: 4000,
  hungAtStartMs: 10_000,
  /** When a worker that is still hung, or that has lost a GPU, gives way to a new one. */
  replaceMs: 30_000,
  /** After a failure, the wait doubles from the first of these to the second. */
  firstRetryMs: 1500,
  longestRetryMs: 15_000,
  absentRetryMs: 60_000,
  /** cuInit is heavy on a real host, so one that fails is tried ever more seldom. */
  longestCudaRetryMs: 300_000,
};

export type SamplerTimings = typeof SAMPLER_TIMINGS;
