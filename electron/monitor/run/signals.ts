import { spawn } from 'node:child_process';

const PASSED_ON: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'];

/** Node does not say who sent a signal, or to whom. An idle `cat` in our process group dies of those sent to all. */
function startCanary() {
  const cat = spawn('/bin/sh', ['-c', 'ulimit -c 0; exec cat'], { stdio: ['pipe', 'pipe', 'ignore'] });
  const died = new Promise<NodeJS.Signals | null>((resolve) => {
    cat.on('exit', (_code, signal) => resolve(signal)).on('error', () => resolve(null));
  });
  cat.stdin.on('error', () => {});
  return {
    stop: () => cat.kill('SIGKILL'),
    /** The signal that killed it, or `alive` if it still answers. */
    fate() {
      cat.stdin.write('.');
      return Promise.race([died, new Promise<'alive'>((resolve) => cat.stdout.once('data', () => resolve('alive')))]);
    },
  };
}

/**
 * Passes on the signals that were sent to ipcscope alone. The command stays in our process group, so that it keeps
 * the terminal and Ctrl-Z; Ctrl-C therefore reaches it directly, and a second copy would cut its clean-up short.
 */
export function passSignals(send: (signal: NodeJS.Signals) => void): { stop(): Promise<void> } {
  let canary = startCanary();
  let queue = Promise.resolve();

  async function pass(signal: NodeJS.Signals): Promise<void> {
    const fate = await canary.fate();
    if (fate !== 'alive') canary = startCanary();
    if (fate !== signal) send(signal);
  }
  const listener = (signal: NodeJS.Signals) => void (queue = queue.then(() => pass(signal)));
  for (const signal of PASSED_ON) process.on(signal, listener);

  return {
    async stop() {
      for (const signal of PASSED_ON) process.off(signal, listener);
      await queue;
      canary.stop();
    },
  };
}
