import type { Command } from 'commander';
import { buildBlocks } from '../../present/builds';
import { seconds, another } from '../arguments';
import { jsonOption, onMachine } from '../machine';
import { blocksText, printResult } from '../print-result';
import { interruption, progressLine } from '../terminal';

interface Flags {
  python?: string[];
  test?: boolean;
  timeout?: number;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command('builds')
    .description('show which sglang each rank or environment runs, and how they differ')
    .option(
      '--python <path>',
      'an interpreter or its environment’s folder, instead of the live ranks (repeatable)',
      another,
    )
    .option('--test', 'run its own _send_fd and _recv_fd against the engine; needs no GPU')
    .option('--timeout <seconds>', 'how long --test waits for that code', seconds)
    .addOption(jsonOption())
    .action(({ python: pythons = [], test = false, timeout: timeoutSeconds, json }: Flags) =>
      onMachine({}, async (env) => {
        const signal = interruption();
        const { runBuilds } = await import('../../engine/builds');
        const progress = progressLine();
        const options = { env, pythons, test, timeoutSeconds, signal, onProgress: progress.show };
        const result = await runBuilds(options).finally(progress.clear);
        printResult(result, json, () => blocksText(buildBlocks(result)));
        if (test) await (await import('../../history/history')).openHistory(env).keep(result);
      }),
    );
}
