import { type ChildProcess, spawn } from 'node:child_process';
import { removeSecrets } from '../../../native-bridge/evidence/secrets/remove';
import { errorCode, messageOf } from '../../../native-bridge/evidence/values';
import { getFileLimits, setFileLimits } from '../../../native-bridge/ffi/process';
import { operatorLimits } from '../../../native-bridge/probes/limits';
import type { Ending } from '../../api/run';
import { type OutputOptions, relayOutput } from './output';
import { passSignals } from './signals';

/** As a shell would report it. */
function unstarted(file: string, error: unknown): Ending {
  const reasons: Record<string, string> = { ENOENT: 'command not found', EACCES: 'permission denied' };
  const code = errorCode(error) ?? '';
  return {
    code: code === 'ENOENT' ? 127 : 126,
    signal: null,
    unstarted: `${removeSecrets(file)}: ${reasons[code] ?? removeSecrets(messageOf(error))}`,
  };
}

function environmentFor(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    // Python writes line by line only to a terminal, and ours is now behind a pipe.
    ...(process.stdout.isTTY && { PYTHONUNBUFFERED: '1' }),
    ...env,
    // The packaged command sets this for itself.
    ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: undefined }),
  };
}

/** Starts a command as the operator's shell would have, except that its output passes through us. */
export function startCommand(
  [file = '', ...args]: string[],
  env: NodeJS.ProcessEnv,
  options: OutputOptions,
): { pid: number | undefined; ended: Promise<Ending> } {
  let child: ChildProcess | undefined;
  const output = relayOutput(options);
  const signals = passSignals((signal) => child?.kill(signal));

  const exited = new Promise<Ending>((resolve) => {
    // Node raised our limit as it started. Handed down, that would hide the very fault that we are looking for.
    const own = getFileLimits();
    try {
      setFileLimits(operatorLimits());
      child = spawn(file, args, { env: environmentFor(env), stdio: [0, ...output.fds] });
      child.on('exit', (code, signal) => resolve({ code, signal }));
      child.on('error', (error) => child?.pid ?? resolve(unstarted(file, error)));
    } catch (error) {
      resolve(unstarted(file, error));
    } finally {
      setFileLimits(own);
      output.release();
    }
  });

  const ended = exited.then(async (ending) => {
    await output.finish();
    await signals.stop();
    return ending;
  });
  return { pid: child?.pid, ended };
}
