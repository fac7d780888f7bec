import type { Command } from 'commander';
import { jsonOption } from '../machine';

export function register(program: Command): void {
  program
    .command('compare')
    .description('show what differs between two JSON reports')
    .argument('<a.json>', 'the first report: before a fix, or the good host')
    .argument('<b.json>', 'the second report')
    .addOption(jsonOption())
    .action(async (a: string, b: string, { json }: { json?: boolean }) =>
      (await import('./compare')).printComparison(a, b, json),
    );
}
