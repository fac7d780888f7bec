import type { Settings } from '../../electron/api/history';
import { call } from '../connection/engine';
import { createStore, patch } from './store';
import { complain } from './toast';

export const settings = createStore<Settings>({ theme: 'system', notifications: true, topologyView: 'graph' });

export function changeSettings(changes: Partial<Settings>): void {
  patch(settings, changes);
  call('settings.set', settings.get()).catch(complain);
}
