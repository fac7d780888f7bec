import { Refusal } from '../evidence/refusal';
import { procText } from '../probes/jobs/proc-files';

/** What a rank process needs of its own, rounded up. */
const RANK_BYTES = 32 * 2 ** 20;

/** The most that a CUDA context is known to take of its GPU (555 MiB, on an RTX PRO 6000), and the staging buffer. */
export const CONTEXT_BYTES = 560 * 2 ** 20;

const mebibytes = (bytes: number) => `${Math.ceil(bytes / 2 ** 20).toLocaleString('en-US')} MiB`;

export const roundUp = (size: number, granularity: number): number => Math.ceil(size / granularity) * granularity;

type Load = Record<'ranks' | 'handles' | 'sizeBytes', number>;

function check({ ranks, handles, sizeBytes }: Load, perRank: number, where: string, freeBytes: number): void {
  const needed = ranks * (handles * sizeBytes + perRank);
  if (needed <= freeBytes) return;
  const overhead = perRank ? ` with each rank’s own ${mebibytes(perRank)}` : '';
  throw new Refusal(
    `the test does not fit in ${where}: ${ranks} × ${handles} handles of ${sizeBytes.toLocaleString('en-US')} bytes ` +
      `need ${mebibytes(needed)}${overhead}, and ${mebibytes(freeBytes)} is free. Use fewer ranks or handles, or a smaller size.`,
  );
}

/** `load` counts only the ranks on this GPU. `perRank` is for the contexts that are not yet created. */
export const checkGpuFit = (load: Load, gpu: number, freeBytes: number, perRank = 0): void =>
  check(load, perRank, `the memory of GPU ${gpu}`, freeBytes);

/** Above the free memory, the kernel would kill some process to make room, and it might be the operator's job. */
export function checkHostFit(load: Load): void {
  const available = Number(/^MemAvailable:\s+(\d+)/m.exec(procText('meminfo'))?.[1] ?? Infinity) * 1024;
  check(load, RANK_BYTES, 'host memory', Math.min(available, process.constrainedMemory() || Infinity));
}
