import type { Result } from '../../electron/api/finding';
import type { Report } from '../../electron/api/report';
import { createStore, useStore } from './store';
import { view } from './view';

/** A report, or a status from history. While one is open, every view shows it and starts nothing. */
export interface Recording
  extends Result, Pick<Report, 'status'>, Partial<Omit<Report, keyof Result | 'status' | 'kind'>> {
  name: string;
  /** The whole of it, where it came from a file. */
  report?: Report;
}

export const recording = createStore<Recording | undefined>(undefined);

export function openRecording(opened: Recording): void {
  recording.set(opened);
  view.set('overview');
}

export const useIsLive = (): boolean => useStore(recording) === undefined;
