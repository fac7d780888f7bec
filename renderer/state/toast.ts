import { messageOf } from '../../native-bridge/evidence/values';
import { createStore } from './store';

/** Word of something that has no place of its own on the screen. A failure stays until it is dismissed. */
export const toast = createStore<{ text: string; failed: boolean } | undefined>(undefined);

export function announce(text: string): void {
  const shown = { text, failed: false };
  toast.set(shown);
  setTimeout(() => toast.get() === shown && toast.set(undefined), 6000);
}

export const complain = (error: unknown): void => toast.set({ text: messageOf(error), failed: true });
