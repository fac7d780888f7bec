import type { HandlersOf } from '../api/call';
import type { historyCalls } from '../api/history';
import type { History } from '../history/history';
import { readSettings, writeSettings } from '../history/settings';

export function historyHandlers(history: History): HandlersOf<typeof historyCalls> {
  // One save at a time, so that of two quick changes the later is the one that stays.
  let saving: Promise<unknown> = Promise.resolve();
  return {
    'history.list': () => history.list(),
    'history.get': ({ id }) => history.get(id),
    'history.remove': ({ id }) => history.remove(id).then(() => null),
    'settings.get': () => saving.then(() => readSettings(history.settingsFile)),
    async 'settings.set'(settings) {
      const saved = saving.then(() => writeSettings(history.settingsFile, settings));
      saving = saved.catch(() => undefined);
      await saved;
      return settings;
    },
  };
}
