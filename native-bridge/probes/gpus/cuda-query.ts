import type { CudaDevice } from '../../evidence/gpus';
import { describeDeath, limitsBehind } from '../../workers/failures';
import { startWorker, withStop } from '../../workers/parent';
import { SAMPLER_TIMINGS, startAllowanceMs } from './timings';

type Answer = { state: 'ok'; devices: CudaDevice[] } | { state: 'failed'; call: string; code: string; message: string };
export type CudaQuery = Answer & { workstation?: string };
export type CudaQueryMessage = Answer | { state: 'loaded'; workstation?: string };

/** cuInit does more than NVML's start, and on a busy host it queues behind the job's own calls. */
const EXTRA_MS = 20_000;

const failed = (code: string, message: string): Answer => ({ state: 'failed', call: 'cuInit', code, message });

/**
 * Asks libcuda, in a short-lived worker and without a context, which devices `env` shows and what they advertise.
 * A failure's code is a DriverError's, or TIMED_OUT, CRASHED, CANCELLED or WORKER_FAILED.
 */
export async function queryCuda(
  env: NodeJS.ProcessEnv,
  options: { deadlineMs?: number; signal?: AbortSignal } = {},
): Promise<CudaQuery> {
  const { deadlineMs = startAllowanceMs(env, SAMPLER_TIMINGS) + EXTRA_MS, signal } = options;
  let label: { workstation?: string } = {};
  let settle: (answer: Answer) => void;
  const answered = new Promise<Answer>((resolve) => (settle = resolve));
  const worker = startWorker<never, CudaQueryMessage>('cuda-query', {
    env,
    onMessage(message) {
      if (message.state !== 'loaded') settle(message);
      else if (message.workstation) label = { workstation: message.workstation };
    },
  });
  void worker.exited.then((exit) => {
    if (exit.ownFailure) settle(failed('WORKER_FAILED', exit.stderr));
    else settle(failed('CRASHED', `The process that asked libcuda ${describeDeath(exit)}`));
  });
  let timer: NodeJS.Timeout | undefined;
  const timeOut = () => settle(failed('TIMED_OUT', `cuInit gave no answer in ${deadlineMs / 1000} s`));
  void worker.started.then(() => (timer = setTimeout(timeOut, deadlineMs).unref()));
  const stop = () => {
    settle(failed('CANCELLED', 'Cancelled before libcuda answered'));
    clearTimeout(timer);
    return worker.kill();
  };
  const answer = await withStop(signal, stop, () => answered);
  const limited = answer.state === 'failed' && limitsBehind(answer);
  return { ...(limited ? failed('WORKER_FAILED', limited) : answer), ...label };
}
