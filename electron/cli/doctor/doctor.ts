import { createInterface } from 'node:readline';
import type { BusyGpu } from '../../api/doctor';
import { describeUse } from '../../present/format';
import { runDoctor } from '../../engine/doctor/doctor';
import { openHistory } from '../../history/history';
import type { DoctorFlags } from './command';
import { printResult } from '../print-result';
import { interruption, progressLine } from '../terminal';
import { doctorText } from './view';

/** Anything but a yes is a no, and so are Ctrl-C and Ctrl-D. */
async function askLeave(busy: BusyGpu[], signal: AbortSignal): Promise<boolean> {
  for (const use of busy) console.error(`GPU ${use.gpu} is ${describeUse(use)}.`);
  console.error('The test takes up to 600 MiB on each GPU, and a broken link could stall the job that is there.');
  process.stderr.write(`Test ${busy.length > 1 ? 'these GPUs' : 'this GPU'} all the same? [y/N] `);
  // The terminal keeps its own line editing, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    for await (const line of lines) return /^y(es)?$/i.test(line.trim());
    console.error();
    return false;
  } finally {
    lines.close();
  }
}

export async function doctor(flags: DoctorFlags, env: NodeJS.ProcessEnv): Promise<void> {
  const { gpus, pairs, timeout, yes, json } = flags;
  const signal = interruption();
  const progress = progressLine();
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  let lastTenth = -1;
  const result = await runDoctor({
    env,
    gpus,
    pairs,
    signal,
    timeoutSeconds: timeout,
    useBusyGpus: yes ?? (canAsk ? (busy) => (progress.clear(), askLeave(busy, signal)) : false),
    onProgress(done, total, doing) {
      // A log gets ten lines, where a terminal's one line is rewritten hundreds of times.
      const tenth = Math.floor((done / total) * 10);
      if (process.stderr.isTTY || tenth > lastTenth) progress.show(total > 1 ? `[${done}/${total}] ${doing}` : doing);
      lastTenth = total > 1 ? tenth : -1;
    },
  }).finally(progress.clear);
  printResult(result, json, doctorText);
  await openHistory(env).keep(result);
}
