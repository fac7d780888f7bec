import { statSync } from 'node:fs';
import type { Build, BuildTest } from '../../evidence/builds';
import type { Reading } from '../../evidence/reading';
import { attempt, ok, unread } from '../../evidence/values';
import { startWorker, withStop } from '../../workers/parent';
import { FileView } from './file-view';
import type { Interpreter } from './interpreter';
import type { BuildTestRequest } from './run-python';
import { siteFolders } from './site-folders';

const DEFAULT_TIMEOUT_MS = 15_000;
const WORKER_SLACK_MS = 15_000;

type ModulePlan = Omit<BuildTestRequest, 'timeoutMs'>;
type BuildTestPlan = Omit<ModulePlan, 'path'> & { paths: [string, ...string[]] };

interface BuildTestOptions {
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** What to run for a build, or why it cannot be run from here. `pid` is the rank that it was read from. */
export function planBuildTest(interpreter: Interpreter, build: Build, pid?: number): Reading<BuildTestPlan> {
  const { files, executable } = interpreter;
  if (build.module.state !== 'ok') return build.module;
  if (!executable) return unread('unsupported', 'no interpreter is known for it; name one with --python');
  if (!files.isFile(executable)) return unread('unsupported', `its interpreter, ${executable}, is gone`);
  const { path, copies = [] } = build.module.value;
  const plan = attempt((): Reading<BuildTestPlan> => {
    const identity = (view: FileView, file: string) => `${view.stat(file)?.dev}:${view.stat(file)?.ino}`;
    // A container's code must not run outside it, and its interpreter would lack its libraries here.
    if ([executable, path].some((file) => identity(files, file) !== identity(new FileView(), file))) {
      return unread('unsupported', 'it lives in a container; run ipcscope builds --test inside that');
    }
    // Another user's code runs as that user, never with our permissions.
    const { uid, gid } = statSync(`/proc/${pid ?? 'self'}`);
    const owner = pid !== undefined && uid !== process.geteuid?.() ? { uid, gid } : undefined;
    const sites = siteFolders(interpreter);
    return ok({ python: executable, paths: [path, ...copies], location: build.location, sites, owner });
  });
  return plan.state === 'ok' ? plan.value : plan;
}

async function tryModule(plan: ModulePlan, options: BuildTestOptions): Promise<Reading<BuildTest>> {
  const { env, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const cancelled = unread('untested', 'the test was cancelled');
  if (signal?.aborted) return cancelled;
  let finish: (answer: Reading<BuildTest>) => void = () => {};
  const answered = new Promise<Reading<BuildTest>>((resolve) => (finish = resolve));

  const worker = startWorker<BuildTestRequest, Reading<BuildTest>>('build-test', { env, onMessage: finish });
  const timer = setTimeout(finish, 2 * timeoutMs + WORKER_SLACK_MS, unread('timed-out', 'the test did not end'));
  void worker.exited.then(({ stderr }) => finish(unread('failed', `the test’s worker ended early: ${stderr}`)));
  worker.send({ ...plan, timeoutMs });

  const stop = () => {
    finish(cancelled);
    clearTimeout(timer);
    // The worker leads a process group, which holds the interpreter and whatever the code under test has started.
    if (worker.pid) attempt(() => process.kill(-worker.pid, 'SIGKILL'));
    return worker.kill();
  };
  return withStop(signal, stop, () => answered);
}

/** Runs a build's own send and receive code against the engine's, up to the first copy that does not pass. */
export async function runBuildTest({ paths: [path, ...copies], ...plan }: BuildTestPlan, options: BuildTestOptions) {
  const passed = (test: Reading<BuildTest>) => test.state === 'ok' && test.value.send.ok && test.value.receive.ok;
  const first = await tryModule({ ...plan, path }, options);
  for (const copy of passed(first) ? copies : []) {
    const next = await tryModule({ ...plan, path: copy }, options);
    if (!passed(next)) return next;
  }
  return first;
}
