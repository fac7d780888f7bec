import { createInterface } from 'node:readline';
import type { BusyGpu, DoctorResult } from '../../api/doctor';
import { runDoctor } from '../../engine/doctor/doctor';
import { openHistory } from '../../history/history';
import { list, part, table } from '../../present/blocks';
import {
  CHECK_COLUMNS,
  checkRows,
  pairBlocks,
  pairCell,
  skippedLines,
  transportTests,
  type TransportTests,
} from '../../present/doctor';
import { describeUse } from '../../present/format';
import { firstOfEach } from '../../present/grouping';
import { blocksText, printResult } from '../print-result';
import { interruption, progressLine } from '../terminal';
import type { MachineFlags } from '../machine';

export interface DoctorFlags extends MachineFlags {
  gpus?: number[];
  pairs: boolean;
  timeout?: number;
  yes?: boolean;
  json?: boolean;
}

const failuresOf = ({ tests }: TransportTests) =>
  tests.map(pairCell).map(({ state, text }) => (state === 'failed' ? text : ''));

/** The first transport's grid shows each pair's speed. Another is printed only if other pairs failed over it. */
function gridsToPrint(result: DoctorResult): TransportTests[] {
  const hasSpeeds = result.matrix.some(({ bytesPerSecond }) => bytesPerSecond);
  return firstOfEach(transportTests(result), (one) => failuresOf(one).join()).filter(
    (one, at) => one.tests.length > 1 && ((at === 0 && hasSpeeds) || one.overall.state === 'failed'),
  );
}

export function doctorText(result: DoctorResult): string {
  const advice = result.skipped.some(({ busy }) => busy) ? ['Pass --yes to test GPUs that are in use.'] : [];
  return blocksText([
    part('Host', [table(CHECK_COLUMNS, checkRows(result.checks))]),
    part('GPU pairs', pairBlocks(result, gridsToPrint(result))),
    list([...skippedLines(result), ...advice]),
  ]);
}

/** Anything but a yes is a no, and so are Ctrl-C and Ctrl-D. */
async function askPermission(busy: BusyGpu[], signal: AbortSignal): Promise<boolean> {
  for (const use of busy) console.error(`GPU ${use.gpu} is ${describeUse(use)}.`);
  console.error('The test takes up to 600 MiB on each GPU, and a broken link could stall the job that is there.');
  process.stderr.write(`Test ${busy.length > 1 ? 'these GPUs' : 'this GPU'} anyway? [y/N] `);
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
    useBusyGpus: yes ?? (canAsk ? (busy) => (progress.clear(), askPermission(busy, signal)) : false),
    onProgress(done, total, doing) {
      // A terminal rewrites one line for each pair. A pipe or file gets ten lines in all.
      const tenth = Math.floor((done / total) * 10);
      if (process.stderr.isTTY || tenth > lastTenth) progress.show(total > 1 ? `[${done}/${total}] ${doing}` : doing);
      lastTenth = total > 1 ? tenth : -1;
    },
  }).finally(progress.clear);
  printResult(result, json, doctorText);
  await openHistory(env).keep(result);
}
