// State lives outside React, so that it outlasts a change of view and one view can start work in another.
import { useSyncExternalStore } from 'react';

export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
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

export const patch = <T extends object>(store: Store<T>, changes: Partial<T>): void =>
  store.set({ ...store.get(), ...changes });

export const useStore = <T>(store: Store<T>): T => useSyncExternalStore(store.subscribe, store.get);
