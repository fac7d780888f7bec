import { createStore } from './store';

export type View = 'overview' | 'exchange' | 'doctor' | 'logs' | 'reports';

export const view = createStore<View>('overview');
