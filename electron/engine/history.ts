import pLimit from 'p-limit';
import type { HandlersOf } from '../api/call';
import type { historyCalls, Settings } from '../api/history';
import type { History } from '../history/history';
import { readSettings, writeSettings } from '../history/settings';

/** `onSettings` is called at once, and after each change. */
export function historyHandlers(
  history: History,
  onSettings?: (settings: Settings) => void,
): HandlersOf<typeof historyCalls> {
  const file = history.settingsFile;
  // One save at a time, so that of two quick changes the later is the one that stays.
  const inTurn = pLimit(1);
  /** Where the file cannot be written, a change still holds for as long as the engine runs. */
  let unsaved: Partial<Settings> = {};
  const read = () => ({ ...readSettings(file), ...unsaved });

  const change = (changes: Partial<Settings>) =>
    inTurn(async () => {
      unsaved = { ...unsaved, ...changes };
      const settings = read();
      onSettings?.(settings);
      await writeSettings(file, settings);
      unsaved = {};
      return settings;
    });
  onSettings?.(read());

  return {
    'history.list': () => history.list(),
    'history.get': ({ id }) => history.get(id),
    'history.remove': ({ id }) => history.remove(id).then(() => null),
    'settings.get': () => inTurn(read),
    'settings.set': change,
    'settings.change': change,
  };
}
