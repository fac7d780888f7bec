import { spawn } from 'node:child_process';
import pLimit from 'p-limit';

const PASSED_ON: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'];

/** Node does not say whether a signal was sent to our whole process group. If it was, this idle `cat` dies of it. */
function startCanary() {
  const cat = spawn('/bin/sh', ['-c', 'ulimit -c 0; exec cat'], { stdio: ['pipe', 'pipe', 'ignore'] });
  const died = new Promise<NodeJS.Signals | null>((resolve) => {
    cat.on('exit', (_code, signal) => resolve(signal)).on('error', () => resolve(null));
  });
  cat.stdin.on('error', () => {});
  return {
    stop: () => cat.kill('SIGKILL'),
    /** The signal that killed it, or `alive` if it still answers. */
    check() {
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
  const serially = pLimit(1);

  async function pass(signal: NodeJS.Signals): Promise<void> {
    const state = await canary.check();
    if (state !== 'alive') canary = startCanary();
    if (state !== signal) send(signal);
  }
  const listener = (signal: NodeJS.Signals) => void serially(pass, signal);
  for (const signal of PASSED_ON) process.on(signal, listener);

  return {
    async stop() {
      for (const signal of PASSED_ON) process.off(signal, listener);
      await serially(() => canary.stop());
    },
  };
}
