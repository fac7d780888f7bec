import { readdirSync, readFileSync } from 'node:fs';
import { startMonitor } from '../../electron/monitor/monitor';
import { playWorkstation } from '../../native-bridge/emulator/play';
import { isOwnWorker } from '../../native-bridge/probes/jobs/programs';
import { ProcessTable } from '../../native-bridge/probes/jobs/process-table';
import { createStage, sglangJob } from '../support/stand-ins';
import type { Row } from './harness';

/** Enough to hold two of the rare surveys of every fd. */
const SAMPLES = 128;

/** The CPU time of every thread of this process and of its workers. */
function cpuMs(pids) {
  const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((tid) => `/proc/${pid}/task/${tid}`));
  return threads.reduce((sum, thread) => sum + parseInt(readFileSync(`${thread}/schedstat`, 'utf8')) / 1e6, 0);
}

async function cpuPerSample(rankCount) {
  const workstation = playWorkstation('nvswitch-8');
  const stage = createStage({ env: workstation.env });
  const each = (rank) => ({
    code: `limit_fds(4096); use_gpu(${rank % 8}); open_fds(1000 - len(os.listdir("/proc/self/fd")))`,
  });
  await stage.start({ children: Array.from({ length: rankCount / 8 }, () => sglangJob(8, each)) });
  let now = Date.now();
  // It scans the whole machine, as it does for an operator.
  const env = { ...workstation.env, IPCSCOPE_WATCH_PID: undefined };
  const monitor = startMonitor({ env, intervalMs: null, clock: () => (now += 1000) });
  try {
    const { status } = await monitor.sample();
    const found = status.jobs.flatMap(({ ranks }) => ranks).filter(({ gpus }) => gpus.length).length;
    if (found !== rankCount) throw new Error(`found ${found} of ${rankCount} ranks`);
    const workers = new ProcessTable(process.pid).scan().filter(isOwnWorker);
    const pids = [process.pid, ...workers.map(({ pid }) => pid)];
    const before = cpuMs(pids);
    for (let count = 0; count < SAMPLES; count++) await monitor.sample();
    return (cpuMs(pids) - before) / SAMPLES;
  } finally {
    await monitor.stop();
    stage.stop();
    workstation.dispose();
  }
}

export default async function (): Promise<Row[]> {
  const [few, many] = [await cpuPerSample(8), await cpuPerSample(80)];
  const ms = (value) => `${value.toFixed(1)} ms of CPU`;
  return [
    {
      work: 'one sample of 8 GPUs and 8 ranks × 1,000 fds, all processes',
      ours: ms(few),
      goal: 'under 10 ms',
      met: few < 10,
    },
    {
      work: 'one sample of ten times the ranks',
      ours: ms(many),
      against: `${ms(few)} for 8`,
      ratio: many / few,
      goal: 'at most about 10×',
      met: many / few <= 11,
    },
  ];
}
