import { constants } from 'node:os';
import type { Ending } from '../monitor/run/command';
import { type MachineFlags, onMachine } from './machine';
import { resultText } from './print-result';
import { inert } from './terminal';

/** Dying of any other would dump our core over the job's, or is something that Node ignores. */
const REPEATED: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL', 'SIGUSR2', 'SIGALRM'];

/** Ends as the job ended. A shell shows 128 plus the number either way, but stops a script only for a real Ctrl-C. */
function endAs({ code, signal }: Ending): void {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  if (signal && REPEATED.includes(signal)) process.stderr.write('', () => process.kill(process.pid, signal));
}

export async function runAndExplain(command: string[], flags: MachineFlags): Promise<void> {
  const { ending, explanation } = await onMachine(flags, async (env) => {
    const { runJob } = await import('../engine/run');
    return runJob(command, env);
  });
  if (ending.unstarted) console.error(`ipcscope: ${inert(ending.unstarted)}`);
  if (explanation) console.error(`\nipcscope: ${resultText(explanation)}`);
  endAs(ending);
}
