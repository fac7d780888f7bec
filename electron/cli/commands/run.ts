import type { Command } from 'commander';
import { demoOption, type MachineFlags } from '../machine';

export function register(program: Command): void {
  program
    .command('run')
    .description('start a job, pass its output and exit code through, and explain a failure')
    .usage('[options] -- COMMAND...')
    .argument('<command...>', 'the job, with its arguments')
    .addOption(demoOption())
    .passThroughOptions()
    .action(async (command: string[], flags: MachineFlags) =>
      (await import('../run-job')).runAndExplain(command, flags),
    );
}
