// State lives outside React, so that it outlasts a change of view and one view can start work in another.
import { useSyncExternalStore } from 'react';
import { version } from '../../package.json';

export interface Readable<T> {
  get: () => T;
  subscribe: (listener: () => void) => () => void;
}

export interface Store<T> extends Readable<T> {
  set: (value: T) => void;
}

export function createStore<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** For what is particular to one tab, and must survive its reload. */
export function createTabStore<T>(name: string, initial: T): Store<T> {
  // The tab can outlive an upgrade, and another version's values may have another shape.
  const key = `ipcscope-${version}-${name}`;
  const saved = sessionStorage.getItem(key);
  const store = createStore(saved ? (JSON.parse(saved) as { value: T }).value : initial);
  store.subscribe(() => sessionStorage.setItem(key, JSON.stringify({ value: store.get() })));
  return store;
}

export function derive<T>(sources: Readable<unknown>[], compute: () => T): Readable<T> {
  const store = createStore(compute());
  for (const source of sources) source.subscribe(() => store.set(compute()));
  return store;
}

export const patch = <T extends object>(store: Store<T>, changes: Partial<T>): void =>
  store.set({ ...store.get(), ...changes });

export const useStore = <T>(store: Readable<T>): T => useSyncExternalStore(store.subscribe, store.get);
