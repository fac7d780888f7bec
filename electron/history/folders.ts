import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

/** The XDG specification says to ignore a relative path. */
const appFolder = (env: NodeJS.ProcessEnv, named: string | undefined, fallback: string): string =>
  join(named && isAbsolute(named) ? named : join(env.HOME || homedir(), fallback), 'ipcscope');

export const historyFolder = (env: NodeJS.ProcessEnv): string =>
  join(appFolder(env, env.XDG_STATE_HOME, '.local/state'), 'history');

export const settingsFile = (env: NodeJS.ProcessEnv): string =>
  join(appFolder(env, env.XDG_CONFIG_HOME, '.config'), 'settings.json');
