import { EventEmitter } from 'node:events';
import type { Output } from '../api/contract';
import type { EngineState } from '../api/state';

const LONGEST_WAIT_MS = 2000;

/** The same for every window. Each has its own log, which is stored as `log ID`. */
type Shared = Omit<EngineState, 'log'>;
type Parts = Shared & Record<`log ${string}`, EngineState['log']>;

/** The one copy of what the windows show. Each part has the revision that last changed it. */
export function createState() {
  const parts = new Map<keyof Parts, { value: unknown; revision: number }>();
  const changes = new EventEmitter().setMaxListeners(0);
  let revision = 0;

  function changedSince(since: number, logId?: string): Partial<EngineState> {
    const changed = [...parts].flatMap(([name, part]) => {
      const ofAnotherWindow = name.startsWith('log ') && name !== `log ${logId}`;
      return part.revision <= since || ofAnotherWindow ? [] : [[name.split(' ')[0], part.value]];
    });
    return Object.fromEntries(changed) as Partial<EngineState>;
  }

  const nextChange = () =>
    new Promise<void>((resolve) => {
      const done = () => (clearTimeout(timer), changes.off('change', done), resolve());
      const timer = setTimeout(done, LONGEST_WAIT_MS).unref();
      changes.on('change', done);
    });

  return {
    get: <Name extends keyof Parts>(name: Name) => parts.get(name)?.value as Parts[Name] | undefined,
    set<Name extends keyof Parts>(name: Name, value: Parts[Name]): void {
      parts.set(name, { value, revision: ++revision });
      changes.emit('change');
    },
    forget: (name: keyof Parts): void => void parts.delete(name),
    async watch(since = 0, logId?: string): Promise<Output<'state.watch'>> {
      if (since === revision) await nextChange();
      return { revision, changes: changedSince(since, logId) };
    },
  };
}

export type State = ReturnType<typeof createState>;
