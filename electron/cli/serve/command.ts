import type { Command } from 'commander';
import { address, port } from '../arguments';
import { demoOption, workstationOf, type MachineFlags } from '../machine';
import type { ServeOptions } from './serve';
import { interruption } from '../terminal';

export function register(program: Command): void {
  program
    .command('serve')
    .description('serve the same UI, and /metrics, on 127.0.0.1')
    .option('--port <n>', '0 for any free one (default: 7473, or any free one if that is taken)', port)
    .option('--metrics-address <host:port>', 'serve /metrics, and nothing else, on this address too', address)
    .addOption(demoOption())
    .action(async (flags: MachineFlags & Omit<ServeOptions, 'demo'>) => {
      const signal = interruption();
      const { serve } = await import('./serve');
      await serve({ ...flags, demo: await workstationOf(flags) }, signal);
    });
}
