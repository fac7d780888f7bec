import { setTimeout as sleep } from 'node:timers/promises';
import type { HandlersOf } from '../api/call';
import type { Status, statusCalls } from '../api/status';
import { type MonitorOptions, startMonitor } from '../monitor/monitor';
import type { Sample } from '../monitor/observer';
import type { EngineContext } from './context';

type Options = Pick<MonitorOptions, 'pid' | 'proofs'>;

const PAUSE_MS = 500;
const MOST_LOOKS = 10;

/** One sample. Only if that shows something that is normal in passing, such as queued fds, it waits to see. */
export async function readSample(env: NodeJS.ProcessEnv, options: Options = {}): Promise<Sample> {
  const monitor = startMonitor({ env, ...options, intervalMs: null });
  try {
    let sample = await monitor.sample();
    for (let looks = 1; sample.undecided && looks < MOST_LOOKS; looks++) {
      await sleep(PAUSE_MS);
      sample = await monitor.sample();
    }
    return sample;
  } finally {
    await monitor.stop();
  }
}

export const readStatus = async (env: NodeJS.ProcessEnv, options?: Options): Promise<Status> =>
  (await readSample(env, options)).status;

export const statusHandlers = (context: EngineContext): HandlersOf<typeof statusCalls> => ({
  'status.get': () => context.status(),
  'status.trends': () => context.trends(),
});
