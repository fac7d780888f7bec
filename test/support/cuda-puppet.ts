import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A process of its own in which a test calls the methods of `loadCuda()`, one at a time, by awaiting them. */
export function startCudaPuppet(env) {
  const child = fork(join(__dirname, 'cuda-puppet-process.ts'), {
    env,
    execArgv: ['--import', 'tsx'],
    serialization: 'advanced',
  });
  const exited = once(child, 'exit');
  const kill = () => (child.kill('SIGKILL'), exited);
  onTestFinished(kill);

  const ask =
    (method) =>
    async (...args) => {
      child.send({ method, args });
      const [{ value, error }] = await once(child, 'message');
      if (error) throw new Error(error);
      return value;
    };
  return new Proxy(
    { pid: child.pid, kill, then: undefined },
    { get: (own, key) => (key in own ? own[key] : ask(key)) },
  );
}
