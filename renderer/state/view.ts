import { createTabStore } from './store';

export type View = 'overview' | 'exchange' | 'doctor' | 'logs' | 'reports';

export const view = createTabStore<View>('view', 'overview');
