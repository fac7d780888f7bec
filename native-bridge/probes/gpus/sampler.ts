import type { GpuSnapshot } from '../../evidence/gpus';
import { CudaJoin } from './cuda-join';
import { NvmlSupervisor } from './nvml-supervisor';
import { SAMPLER_TIMINGS, type SamplerTimings } from './timings';

export interface GpuSampler {
  /** Answers promptly whatever the driver does, and never rejects. */
  sample(): Promise<GpuSnapshot>;
  stop(): Promise<void>;
}

function atMost(ms: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void work.then(() => resolve(clearTimeout(timer)));
  });
}

function openSampler(env: NodeJS.ProcessEnv, timings: SamplerTimings) {
  const nvml = new NvmlSupervisor(env, timings);
  const cuda = new CudaJoin(env, timings);
  let stopped = false;

  return {
    async askNvml(patienceMs: number): Promise<void> {
      await atMost(patienceMs, nvml.ask());
      nvml.checkDeadline();
      if (nvml.driver.state === 'ok' && !stopped) cuda.refresh(nvml.sessions, nvml.picture.gpus);
    },
    cudaSettled: () => cuda.settled,
    state: () => nvml.driver.state,
    snapshot: (): GpuSnapshot => ({
      driver: nvml.driver,
      ...(nvml.workstation && { workstation: nvml.workstation }),
      gpus: nvml.picture.gpus.map((gpu) => ({ ...gpu, cuda: cuda.readingFor(gpu.uuid) })),
      pairs: nvml.picture.pairs,
      xids: nvml.picture.xids,
    }),
    async stop(): Promise<void> {
      stopped = true;
      await Promise.all([nvml.stop(), cuda.stop()]);
    },
  };
}

/** Watches the GPUs through workers, which it starts at the first sample and replaces as the driver comes and goes. */
export function startGpuSampler(env: NodeJS.ProcessEnv, timings: SamplerTimings = SAMPLER_TIMINGS): GpuSampler {
  const sampler = openSampler(env, timings);
  let first = true;
  return {
    async sample() {
      if (first) {
        first = false;
        // A first picture with both libraries in it is worth a little longer.
        await atMost(timings.firstPatienceMs, sampler.askNvml(timings.firstPatienceMs).then(sampler.cudaSettled));
      } else {
        await sampler.askNvml(sampler.state() === 'hung' ? 0 : timings.patienceMs);
      }
      return sampler.snapshot();
    },
    stop: sampler.stop,
  };
}

/** One snapshot, for which both libraries get until their deadlines. Rates need two, and are `untested`. */
export async function readGpus(env: NodeJS.ProcessEnv, timings: SamplerTimings = SAMPLER_TIMINGS): Promise<GpuSnapshot> {
  const sampler = openSampler(env, timings);
  try {
    while (sampler.state() === 'starting') await sampler.askNvml(timings.patienceMs);
    await sampler.cudaSettled();
    return sampler.snapshot();
  } finally {
    await sampler.stop();
  }
}
