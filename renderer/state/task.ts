import type { TaskState } from '../../electron/api/state';
import { messageOf } from '../../native-bridge/evidence/values';
import { createStore, type Store } from './store';

interface Task<T> extends Store<TaskState<T>> {
  /** Of work that overlaps, the latest counts. `keep` leaves the old value on show meanwhile. Never rejects. */
  run(work: () => Promise<T>, options?: { keep?: boolean }): Promise<T | undefined>;
  /** Shows this value, or nothing, and ignores the result of any work under way. */
  show(value?: T): void;
}

export function createTask<T>(): Task<T> {
  const store = createStore<TaskState<T>>({});
  let latest = 0;
  return {
    ...store,
    async run(work, { keep = false } = {}) {
      const mine = ++latest;
      store.set({ running: true, value: keep ? store.get().value : undefined });
      const outcome: TaskState<T> = await work().then(
        (value) => ({ value }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (mine !== latest) return undefined;
      store.set(outcome);
      return outcome.value;
    },
    show(value) {
      latest++;
      store.set({ value });
    },
  };
}
