import { version } from '../../package.json';
import { emulatorUnavailable, WORKSTATIONS } from '../../native-bridge/emulator/play';
import { Refusal } from '../../native-bridge/evidence/refusal';
import { sweepSocketFolders } from '../../native-bridge/exchange/socket-folder';
import type { AppInfo } from '../api/app';
import type { Connection, EngineEvent, Handlers } from '../api/contract';
import { dispatch } from '../api/dispatch';
import type { Finding } from '../api/finding';
import type { Run } from '../api/history';
import type { Status } from '../api/status';
import { openHistory } from '../history/history';
import { buildHandlers } from './builds';
import type { EngineContext } from './context';
import { doctorHandlers } from './doctor/doctor';
import { exchangeHandlers } from './exchange/exchange';
import { historyHandlers } from './history';
import { logHandlers } from './logs/logs';
import { unsupportedPlatform } from './platform';
import { reportHandlers } from './reports/reports';
import { createSeenFindings } from './seen-findings';
import { paceStatuses } from './status-pace';
import { createTestSlot } from './test-slot';
import { verifyFinding } from './verify';
import { startWatch, type Watch } from './watch';
import { findTempDir } from '../../native-bridge/probes/system';

export interface Engine extends Pick<Connection, 'listen'> {
  /** `signal` ends a read whose caller has gone; by default, closing does. A test goes on until it is cancelled. */
  call(name: unknown, input: unknown, signal?: AbortSignal): ReturnType<Connection['call']>;
  status(): Promise<Status>;
  close(): Promise<void>;
}

export interface EngineOptions {
  env: NodeJS.ProcessEnv;
  /** The emulated workstation to begin with. */
  demo?: string;
  /** Called once for each finding that the monitor raises. */
  onRaised?(finding: Finding, status: Status): void;
}

/** Everything behind the window and the web server: the monitor, the tests, history and the contract's handlers. */
export async function startEngine({ env, demo, onRaised }: EngineOptions): Promise<Engine> {
  const history = openHistory(env);
  const seen = createSeenFindings(history);
  const listeners = new Set<(event: EngineEvent) => void>();
  const closing = new AbortController();
  const slot = createTestSlot();
  const unsupported = unsupportedPlatform();
  let watch: Watch | undefined;
  let jobs: Status['jobs'] = [];
  let switching: Promise<unknown> = Promise.resolve();

  function current(): Watch {
    if (watch) return watch;
    throw new Refusal(unsupported ?? 'ipcscope is closing.', 'unavailable');
  }

  async function note<T extends Run>(run: T): Promise<T> {
    const demo = context.demo();
    // The latest sample may be from before the job started.
    const ofJob = run.findings.some(({ job }) => job) || (run.kind === 'exchange' && run.request.like !== undefined);
    if (ofJob && run.findings.length) await context.status({ fresh: true }).catch(() => {});
    seen.addRun(run, jobs, demo);
    return run;
  }

  const context: EngineContext = {
    env: () => watch?.env ?? env,
    emit(name, payload) {
      const event = { name, payload } as EngineEvent;
      if (event.name === 'logs.update') seen.addUpdate(event.payload, jobs, context.demo());
      listeners.forEach((listener) => listener(event));
    },
    status: async (options) => current().monitor.status(options),
    trends: () => watch?.monitor.trends() ?? { series: [], marks: [] },
    exclusive: async (test) => (current(), slot.run(test)),
    demo: () => watch?.workstation ?? null,
    note,
    keep: async (run) => (await history.keep(await note(run)), run),
    closing: closing.signal,
  };

  /** The new watch starts before the old one stops, so that a refused name changes nothing. */
  async function switchTo(workstation: string | null): Promise<void> {
    const isDue = paceStatuses();
    const isCurrent = () => watch === next;
    const next: Watch = await startWatch(workstation, {
      env,
      proofs: (snapshot) => history.proofs(snapshot),
      onStatus(status) {
        if (!isCurrent()) return;
        jobs = status.jobs;
        seen.addUpdate(status, jobs, workstation);
        if (isDue(status)) context.emit('status.update', status);
      },
      onRaised(finding, status) {
        if (!isCurrent()) return;
        if (finding.severity !== 'info') void history.keep(status);
        onRaised?.(finding, status);
      },
    });
    // First, so that the test's findings are noted under the workstation that it ran on.
    await slot.cancel();
    const previous = watch;
    watch = next;
    jobs = [];
    seen.endUpdates('status');
    await previous?.stop();
  }

  const info = (): AppInfo => ({
    version,
    unsupported,
    demo: {
      active: watch?.workstation ?? null,
      workstations: WORKSTATIONS.map(({ name, description }) => ({ name, description })),
      unavailable: unsupported ?? emulatorUnavailable(),
    },
  });

  const tests = { ...exchangeHandlers(context), ...doctorHandlers(context), ...buildHandlers(context) };
  const logs = logHandlers(context);
  const handlers: Handlers = {
    ...tests,
    ...logs,
    async 'logs.follow'(input) {
      const first = await logs['logs.follow'](input);
      seen.endUpdates('explain');
      seen.addUpdate(first, jobs, context.demo());
      return first;
    },
    ...reportHandlers(context, history),
    ...historyHandlers(history),
    'app.info': info,
    'demo.set': async ({ workstation }) => {
      const switched = switching.then(() => (current(), switchTo(workstation)));
      switching = switched.catch(() => {});
      await switched;
      return info();
    },
    'status.get': () => context.status(),
    'status.trends': () => context.trends(),
    'finding.dismiss': ({ id }) => current().monitor.dismiss(id),
    'test.cancel': async () => (await slot.cancel(), null),
    'finding.verify': (input) => verifyFinding(input, { context, tests, seen, host: history }),
  };

  sweepSocketFolders(findTempDir(env));
  if (!unsupported) await switchTo(demo ?? null);

  return {
    call: (name, input, signal = closing.signal) => dispatch(handlers, name, input, signal),
    listen: (listener) => (listeners.add(listener), () => void listeners.delete(listener)),
    status: () => context.status(),
    async close() {
      closing.abort();
      await switching;
      const last = watch;
      watch = undefined;
      await slot.cancel();
      await last?.stop();
    },
  };
}
