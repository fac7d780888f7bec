import { type Command, Option } from 'commander';
import { demoOption, jsonOption } from '../machine';
import { another } from '../arguments';
import type { ReportFlags } from './report';

export function register(program: Command): void {
  program
    .command('report')
    .description('write one file to hand to a colleague or a maintainer')
    .requiredOption('-o, --output <file>', 'the file to write: .html, .md or .json')
    .option('--log <file>', 'explain a log and add its excerpts (repeatable; - is standard input)', another)
    .option('--python <path>', 'read the sglang of this environment, not of the live ranks (repeatable)', another)
    .option('--doctor', 'test every GPU pair first')
    .option('-y, --yes', 'with --doctor, also use GPUs that a job is on')
    .addOption(
      new Option('--from <report.json>', 'convert a JSON report').conflicts(['log', 'python', 'doctor', 'demo']),
    )
    .option('--no-redact', 'keep names and addresses; secrets are still removed')
    .addOption(demoOption())
    .addOption(jsonOption())
    .action(async (flags: ReportFlags) => (await import('./report')).writeReport(flags));
}
