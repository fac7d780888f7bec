import { spawnSync } from 'node:child_process';
import type { Direction } from '../../evidence/builds';
import { removeSecrets } from '../../evidence/secrets/remove';
import { errorCode } from '../../evidence/values';
import { FUNCTION_NAMES } from './exchange-module';
import script from './try-functions.py?raw';

export interface BuildTestRequest {
  python: string;
  /** The module, the package that it lies in, and the folders of the environment's other packages. */
  path: string;
  location: string;
  sites: string[];
  /** For each direction. */
  timeoutMs: number;
  /** The user to run the code as, if that is not us. */
  owner?: { uid: number; gid: number };
}

/** The environment's code could not be made to run by itself, which says nothing of whether it is right. */
export class Untestable extends Error {}

interface PythonRun {
  pid: number;
  /** The rank, the index and the fd's inode that each call of the receive function returned. */
  received?: string[][];
  failure?: Direction;
  /** The GPU packages that the code asked for, and got a mock of. */
  mocked?: string[];
}

/** Runs one direction in the environment's interpreter. `fds` is the socket, then what is to be sent. */
export function runPython(
  { python, path, location, sites, timeoutMs, owner }: BuildTestRequest,
  task: { direction: 'send' | 'receive'; rank: number; count: number },
  fds: number[],
): PythonRun {
  const names = FUNCTION_NAMES.map(([send, receive]) => (task.direction === 'send' ? send : receive));
  const request = { ...task, path, location, sites, names, alarmSeconds: Math.ceil(timeoutMs / 1000) + 5 };
  // Isolated and without `site`: no .pth file can bring in torch, and no bytecode is written into the environment.
  const run = spawnSync(python, ['-I', '-S', '-B', '-c', script, JSON.stringify(request)], {
    stdio: ['ignore', 'pipe', 'pipe', ...fds],
    encoding: 'utf8',
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
    cwd: '/',
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    ...owner,
  });
  const { pid } = run;
  if (errorCode(run.error) === 'ETIMEDOUT')
    return { pid, failure: { ok: false, fault: 'hung', message: `it did not return within ${timeoutMs / 1000} s` } };
  if (run.error) throw new Untestable(`${python} could not be run: ${run.error.message}`);
  if (!run.stdout.startsWith('{')) {
    const said = removeSecrets(run.stderr).trim().split('\n').at(-1);
    throw new Untestable(
      `${python} ended with ${run.signal ?? `status ${run.status}`} and no answer${said && `: ${said}`}`,
    );
  }

  const answer = JSON.parse(run.stdout) as Partial<PythonRun> & { raised?: string; untestable?: string };
  if (answer.untestable)
    throw new Untestable(`its ${task.direction} code cannot run on its own (${removeSecrets(answer.untestable)})`);
  const { raised, received, mocked } = answer;
  const failure = raised ? ({ ok: false, fault: 'raised', message: removeSecrets(raised) } as const) : undefined;
  return { pid, received, failure, mocked };
}
