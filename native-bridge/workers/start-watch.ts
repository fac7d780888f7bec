// Node hangs at start when it can create only some of its threads.
import type { ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { orUndefined } from '../evidence/values';

const CHECK_MS = 1000;
const MOST_IDLE_CHECKS = 2;
/** For a start that is only slow, as that of 64 ranks on a busy host. */
const MOST_CHECKS = 60;

/** These have not yet asked the kernel to end them with their parent. */
const starting = new Set<ChildProcess>();
process.on('exit', () => starting.forEach((child) => child.kill('SIGKILL')));

/** The threads' context switch counts, if all are asleep. One that waits for a core or a disk is not asleep. */
function sleepingThreads(pid: number): string | undefined {
  const read = (thread: string) => readFileSync(`/proc/${pid}/task/${thread}/status`, 'utf8');
  const threads = orUndefined(() => readdirSync(`/proc/${pid}/task`).map(read));
  if (!threads?.every((status) => /^State:\s+S/m.test(status))) return undefined;
  return String(threads.map((status) => status.match(/ctxt_switches:.*/g)));
}

/** Kills the process, and says why, if it stops making progress or takes too long. The result ends the watch. */
export function watchStart(child: ChildProcess, onStuck: (how: string) => void): () => void {
  const { pid } = child;
  if (!pid) return () => {};
  starting.add(child);
  let [checks, idleChecks] = [0, 0];
  let last: string | undefined;
  const timer = setInterval(() => {
    const now = sleepingThreads(pid);
    idleChecks = now !== undefined && now === last ? idleChecks + 1 : 0;
    last = now;
    if (idleChecks < MOST_IDLE_CHECKS && ++checks < MOST_CHECKS) return;
    clearInterval(timer);
    onStuck(checks < MOST_CHECKS ? 'it hung while starting' : `it was not ready after ${(checks * CHECK_MS) / 1000} s`);
    child.kill('SIGKILL');
  }, CHECK_MS).unref();
  return () => {
    clearInterval(timer);
    starting.delete(child);
  };
}
