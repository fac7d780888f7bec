// The machine being watched: this one, or an emulated one.
import type { AppInfo } from '../../electron/api/app';
import type { Status } from '../../electron/api/status';
import { call } from '../connection/engine';
import { settings } from './settings';
import { createStore } from './store';
import { createTask } from './task';
import { complain } from './toast';

export const appInfo = createStore<AppInfo | undefined>(undefined);

export const liveStatus = createTask<Status>();

export const loadStatus = () => liveStatus.run(() => call('status.get', null));

export function loadMachine(): void {
  // Whatever fails these fails the status too, and that is shown where the operator is looking.
  call('app.info', null).then(appInfo.set, () => undefined);
  call('settings.get', null).then(settings.set, () => undefined);
  void loadStatus();
}

/** With null, returns to the real machine. */
export async function playDemo(workstation: string | null): Promise<void> {
  liveStatus.show();
  await call('demo.set', { workstation }).then(appInfo.set, complain);
  await loadStatus();
}

export const cancelTest = (): void => void call('test.cancel', null).catch(complain);
