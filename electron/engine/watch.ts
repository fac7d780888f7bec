import { startDemoJob } from '../../native-bridge/demo/job';
import { playWorkstation } from '../../native-bridge/emulator/play';
import { startMonitor } from '../monitor/monitor';

type MonitorOptions = Parameters<typeof startMonitor>[0];

export interface Watch {
  env: NodeJS.ProcessEnv;
  workstation: string | null;
  monitor: ReturnType<typeof startMonitor>;
  stop(): Promise<void>;
}

/** Watches this machine, or an emulated workstation with a stand-in job on it. */
export async function startWatch(workstation: string | null, options: MonitorOptions): Promise<Watch> {
  const played = workstation === null ? undefined : playWorkstation(workstation);
  try {
    const env = played ? { ...options.env, ...played.env } : options.env;
    const job = played && (await startDemoJob(env));
    const monitor = startMonitor({ ...options, env });
    const stop = async () => {
      await monitor.stop();
      await job?.stop();
      played?.dispose();
    };
    return { env, workstation, monitor, stop };
  } catch (error) {
    played?.dispose();
    throw error;
  }
}
