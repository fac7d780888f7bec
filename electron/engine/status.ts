import { setTimeout as sleep } from 'node:timers/promises';
import type { Status } from '../api/status';
import { type MonitorOptions, startMonitor } from '../monitor/monitor';
import type { Sample } from '../monitor/observer';

type Options = Pick<MonitorOptions, 'pid' | 'proofs'>;

const PAUSE_MS = 500;
const MOST_LOOKS = 10;

/** One sample. Only if that shows something that is normal for a moment, such as queued fds, it samples again. */
export async function readSample(env: NodeJS.ProcessEnv, options: Options = {}): Promise<Sample> {
  const monitor = startMonitor({ env, ...options, intervalMs: null });
  try {
    for (let looks = 1; ; looks++) {
      const sample = await monitor.sample();
      if (!sample.undecided || looks >= MOST_LOOKS) return sample;
      await sleep(PAUSE_MS);
    }
  } finally {
    await monitor.stop();
  }
}

export const readStatus = async (env: NodeJS.ProcessEnv, options?: Options): Promise<Status> =>
  (await readSample(env, options)).status;
