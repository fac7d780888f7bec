// A worker that cannot start, or runs out of memory or threads, is no evidence about the driver or the GPUs.
import { memoryLimits, processLimits } from './limits';

export interface WorkerExit {
  code: number | null;
  signal: string | null;
  /** The end of what it wrote to stderr, or the reason for its own failure. */
  stderr: string;
  /** It could not start, or ran out of memory or threads. That is no evidence about the driver or the GPUs. */
  ownFailure?: boolean;
}

/** The messages of Node, V8, libstdc++ and the loader. */
export const OUT_OF_RESOURCES =
  /uv_thread_create|pthread_create|std::bad_alloc|Fatal \w+ (OOM|out of memory)|FATAL ERROR: .*(Allocation failed|out of memory)|Array buffer allocation failed|failed to map segment|cannot map zero-fill|shared object.*Cannot allocate memory/i;

const withLimits = (what: string, limits: string[]) => [`ipcscope’s own worker process ${what}`, ...limits].join('; ');

/** The reason to give the operator. `how` is as in "was killed by SIGABRT". */
export const describeOwnFailure = (started: boolean, how: string): string =>
  withLimits(`${started ? 'ran out of memory or threads' : 'could not start'} (${how})`, [
    ...processLimits(),
    ...memoryLimits(),
  ]);

/** libcuda creates threads and reserves much address space as it starts. Says so if our limits explain its error. */
export function limitsBehind({ call, code }: { call?: string; code?: string }): string | undefined {
  const ofMemory = code === 'CUDA_ERROR_OUT_OF_MEMORY' && call === 'cuInit';
  if (!ofMemory && code !== 'CUDA_ERROR_OPERATING_SYSTEM') return undefined;
  const limits = [...(ofMemory ? [] : processLimits()), ...memoryLimits()];
  return limits.length ? withLimits(`could not start CUDA (${call}: ${code})`, limits) : undefined;
}

/** Why a worker ended without answering, as in "was killed by SIGSEGV". */
export function describeDeath({ code, signal, stderr }: WorkerExit): string {
  const how = signal ? `was killed by ${signal}` : code === null ? 'could not start' : `exited with code ${code}`;
  const lines = stderr.split('\n');
  const why = lines.find((line) => /^\w*Error\b/.test(line) || OUT_OF_RESOURCES.test(line)) ?? lines.at(-1);
  return why ? `${how}: ${why.replace(/^[#\s]+/, '')}` : how;
}
