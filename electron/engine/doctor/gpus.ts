// Which GPUs `doctor` may test.
import type { Gpu } from '../../../native-bridge/evidence/gpus';
import { livingRanks, valueOf } from '../../../native-bridge/evidence/values';
import { Refusal } from '../../../native-bridge/evidence/refusal';
import { queryCuda } from '../../../native-bridge/probes/gpus/cuda-query';
import type { BusyGpu, DoctorResult } from '../../api/doctor';
import { named, describeUse } from '../../present/format';
import type { Status } from '../../api/status';

/** A GPU whose processes cannot be listed may have a job on it, so it counts, with no pids. */
export function busyGpus({ gpus, jobs }: Pick<Status, 'gpus' | 'jobs'>): BusyGpu[] {
  const ranks = jobs.flatMap(livingRanks);
  return gpus.flatMap(({ index, lost, processes }) => {
    const users = [
      ...(valueOf(processes) ?? []),
      ...ranks.filter((rank) => rank.gpus.some(({ gpu }) => gpu === index)),
    ];
    const pids = [...new Set(users.map(({ pid }) => pid))];
    return !lost && (pids.length || processes.state !== 'ok') ? [{ gpu: index, pids }] : [];
  });
}

function whyUntestable({ lost, mig, cuda }: Gpu): string | undefined {
  if (lost) return 'lost by the driver';
  if (valueOf(mig)) return 'in MIG mode';
  return cuda.state === 'ok' ? undefined : `not usable by CUDA (${cuda.reason})`;
}

export function requireGpus({ driver, gpus }: Status, asked: number[] = []): void {
  const present = gpus.map(({ index }) => index);
  const absent = asked.filter((index) => !present.includes(index));
  if (absent.length && driver.state === 'ok') {
    throw new Refusal(
      `this host has no ${named('GPU', absent)}; it has ${present.length ? named('GPU', present) : 'none'}`,
    );
  }
}

async function hiddenGpus({ env, signal }: GpuChoice, gpus: Gpu[]): Promise<Gpu[]> {
  if (env.CUDA_VISIBLE_DEVICES === undefined) return [];
  const query = await queryCuda(env, { signal });
  // The pair tests then fail to start too, and say why.
  if (query.state === 'failed' && query.code === 'WORKER_FAILED') return [];
  const visible = query.state === 'ok' ? query.devices.map(({ uuid }) => uuid) : [];
  return gpus.filter(({ uuid, cuda }) => cuda.state === 'ok' && !visible.includes(uuid));
}

export interface GpuChoice {
  env: NodeJS.ProcessEnv;
  /** By default every GPU. */
  gpus?: number[];
  /** Whether to use GPUs that a job is on, or a way to ask. */
  useBusyGpus: boolean | ((busy: BusyGpu[]) => Promise<boolean>);
  signal?: AbortSignal;
}

export async function chooseGpus(status: Status, choice: GpuChoice) {
  const { gpus: asked, useBusyGpus } = choice;
  const wanted = status.driver.state === 'ok' ? status.gpus.filter(({ index }) => asked?.includes(index) ?? true) : [];
  const hidden = await hiddenGpus(choice, wanted);
  const skipped: DoctorResult['skipped'] = wanted.flatMap((gpu) => {
    const reason = hidden.includes(gpu) ? 'hidden by CUDA_VISIBLE_DEVICES' : whyUntestable(gpu);
    return reason ? [{ gpu: gpu.index, reason }] : [];
  });
  const remaining = () => wanted.filter(({ index }) => !skipped.some(({ gpu }) => gpu === index));

  const busy = busyGpus({ gpus: remaining(), jobs: status.jobs });
  if (busy.length && !(typeof useBusyGpus === 'boolean' ? useBusyGpus : await useBusyGpus(busy))) {
    skipped.push(...busy.map((use) => ({ gpu: use.gpu, reason: describeUse(use), busy: true })));
  }
  return { chosen: remaining(), skipped };
}
