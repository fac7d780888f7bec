import { join } from 'node:path';
import { openHistory } from '../../electron/history/history';
import { scratchFolder } from './cli';

/** An empty history that lasts as long as the current test. `env` gives it to a command. */
export function scratchHistory(bounds?) {
  const home = scratchFolder();
  const env = { XDG_STATE_HOME: join(home, 'state'), XDG_CONFIG_HOME: join(home, 'config') };
  return { env, folder: join(env.XDG_STATE_HOME, 'ipcscope/history'), history: openHistory(env, bounds) };
}
