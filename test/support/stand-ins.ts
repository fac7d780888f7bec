// Real processes that stand in for launchers and ranks, and do as they are told.
import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const SCRIPT = join(__dirname, 'stand-in.py');
const [PYTHON, PYTHON_HOME] = execFileSync('python3', [
  '-c',
  'import sys; print(sys.executable); print(sys.base_prefix)',
])
  .toString()
  .split('\n');

export interface Part {
  /** Set as setproctitle does, wiping the environment. */
  title?: string;
  /** Its argv[0], as `exec -a` would give it. */
  name?: string;
  /** The words of a command that starts it, such as `unshare --pid --fork`. */
  through?: string[];
  env?: Record<string, string | undefined>;
  /** Python to run first; see stand-in.py for what it can call. */
  code?: string;
  children?: Part[];
}

/** Starts a tree of processes. `stop` kills every one of them. `output` is an fd for their stdout and stderr. */
export function createStage({ env = process.env, output = 'ignore' as 'ignore' | number } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'ipcscope-stage-'));
  const waiting = new Map();
  const pids = new Set<number>();
  let count = 0;

  const answerOf = (orders) => new Promise((resolve, reject) => waiting.set(orders, { resolve, reject }));
  function hear(line) {
    const { name, pid, answer, error } = JSON.parse(line);
    pids.add(pid);
    if (error) waiting.get(name).reject(new Error(`a stand-in failed: ${error}`));
    else waiting.get(name).resolve({ pid, answer });
  }

  async function cast({ title, name, through = [], env: own, code = '', children = [] }: Part, launch) {
    const orders = join(folder, String(count++));
    writeFileSync(orders, `${code}\n${title ? `set_title(${JSON.stringify(title)})` : ''}`);
    const ready = answerOf(orders);
    const argv = [...through, name ?? PYTHON, '-S', SCRIPT, orders];
    await launch({ file: through[0] ?? PYTHON, argv, env: { PYTHONHOME: PYTHON_HOME, ...own } });
    const { pid } = await ready;

    const actor = {
      pid,
      children: [],
      /** Runs Python in the process, and returns what that left in `answer`. */
      async run(python) {
        writeFileSync(orders, python);
        const answered = answerOf(orders);
        process.kill(pid, 'SIGUSR1');
        return (await answered).answer;
      },
      async start(part: Part) {
        const child = await cast(part, (how) => actor.run(`start(${JSON.stringify(how)})`));
        actor.children.push(child);
        return child;
      },
      /** Its parent does not collect it unless told to, so it stays a zombie. */
      kill(signal = 'SIGKILL') {
        pids.delete(pid);
        process.kill(pid, signal);
      },
      exit(exitCode) {
        writeFileSync(orders, `os._exit(${exitCode})`);
        actor.kill('SIGUSR1');
      },
    };
    for (const child of children) await actor.start(child);
    return actor;
  }

  return {
    folder,
    start: (part: Part) =>
      cast(part, ({ file, argv: [argv0, ...args], env: own }) => {
        const child = spawn(file, args, { argv0, env: { ...env, ...own }, stdio: ['ignore', output, output, 'pipe'] });
        createInterface({ input: child.stdio[3] }).on('line', hear);
      }),
    stop() {
      for (const pid of [...pids].reverse()) {
        try {
          process.kill(pid, 'SIGKILL');
        } catch {
          // It has died with its parent.
        }
      }
      pids.clear();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export const titled = (...titles): Part[] => titles.map((title) => ({ title }));

/** An sglang launcher with that many ranks. `each` gives what is special about one. */
export const sglangJob = (size, each = (_rank): Part => ({})): Part => ({
  children: Array.from({ length: size }, (_, rank) => ({ title: `sglang::scheduler_TP${rank}`, ...each(rank) })),
});
