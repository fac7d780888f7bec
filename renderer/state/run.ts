import type { TaskState } from '../../electron/api/state';
import { messageOf } from '../../native-bridge/evidence/values';
import type { BusyAnswer } from './busy-gpus';
import { createStore, derive, type Store } from './store';

/** One kind of run, as the engine has it. Until that next changes, this window can show something else in its place. */
export function createRun<T>(inEngine: Store<TaskState<T>>) {
  const own = createStore<TaskState<T> | undefined>(undefined);
  inEngine.subscribe(() => own.set(undefined));
  const shown = derive([inEngine, own], () => (!inEngine.get().running && own.get()) || inEngine.get());
  let asking = false;

  return {
    ...shown,
    /** A run from history, or one that Verify made. */
    show: (value: T): void => own.set({ value }),
    /** Does nothing while one is starting or running. The result comes with the engine's state. */
    async start(begin: (answer?: BusyAnswer) => Promise<unknown>, ask?: () => Promise<BusyAnswer>): Promise<void> {
      if (asking || shown.get().running) return;
      const fail = (error: unknown) => own.set({ error: messageOf(error) });
      asking = true;
      const answer = await ask?.().catch((error: unknown) => (fail(error), 'cancel' as const));
      asking = false;
      if (answer === 'cancel' || shown.get().running) return;
      const starting = { running: true };
      own.set(starting);
      // Once the engine has the run, a failed call means only that the connection broke, or the state has the error too.
      await begin(answer).catch((error: unknown) => own.get() === starting && fail(error));
    },
  };
}
