import { openSync } from 'node:fs';
import { join } from 'node:path';
import { startMonitor } from '../../electron/monitor/monitor';
import { playWorkstation } from '../../native-bridge/emulator/play';
import { createStage, sglangJob } from '../support/stand-ins';
import { mebibytes, MOST_GROWTH, usage } from './usage';

const HOUR = 3600;
/** Trends fill in the first hour. */
const SETTLED_HOURS = 2;

/** A day of samples, one to each second of a fast clock. Every hour a job starts, leaks, logs an error and dies. */
export default async function monitorDay(hours = 24) {
  const workstation = playWorkstation('pcie-4');
  const { env } = workstation;
  const scratch = createStage();
  const stage = createStage({ env, output: openSync(join(scratch.folder, 'job.log'), 'a') });
  let now = Date.now();
  let raised = 0;
  const monitor = startMonitor({ env, pid: process.pid, intervalMs: null, clock: () => now, onRaised: () => raised++ });
  const sampleFor = async (seconds) => {
    for (let second = 0; second < seconds; second++, now += 1000) await monitor.sample();
  };

  try {
    let settled;
    for (let hour = 1; hour <= hours; hour++) {
      const job = await stage.start(sglangJob(2, (rank) => ({ code: `limit_fds(64); use_gpu(${rank})` })));
      await sampleFor(HOUR / 2);
      await job.children[1].run('open_fds(64); os.write(2, b"[TP1] OSError: [Errno 24] Too many open files\\n")');
      await sampleFor(HOUR / 4);
      for (const each of [...job.children, job]) each.kill();
      await sampleFor(HOUR / 4);
      if (hour === SETTLED_HOURS) settled = usage();
    }
    const last = usage();
    const figures = `${hours * HOUR} samples and ${raised} findings; memory ${mebibytes(settled)} after ${SETTLED_HOURS} h and ${mebibytes(last)} after ${hours} h; fds ${settled.fds} and ${last.fds}`;
    if (raised < hours) throw new Error(`the monitor missed a job's failure: ${figures}`);
    if (last.bytes - settled.bytes > MOST_GROWTH || last.fds > settled.fds)
      throw new Error(`the monitor grew: ${figures}`);
    return figures;
  } finally {
    await monitor.stop();
    stage.stop();
    scratch.stop();
    workstation.dispose();
  }
}
