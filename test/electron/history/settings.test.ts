import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Settings } from '../../../electron/api/history';
import { historyHandlers } from '../../../electron/engine/history';
import { scratchHistory } from '../../support/scratch-history';

const DEFAULTS = Settings.parse({});
const DARK = { ...DEFAULTS, theme: 'dark' };

function settingsWith(text?) {
  const { history } = scratchHistory();
  const file = history.settingsFile;
  if (text) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  const handlers = historyHandlers(history);
  return { file, get: () => historyHandlers(history)['settings.get'](null), set: handlers['settings.set'] };
}

test('the last of several quick changes survives a restart, privately', async () => {
  const { file, get, set } = settingsWith();
  expect(await get()).toEqual(DEFAULTS);
  await Promise.all([set({ ...DEFAULTS, theme: 'light' }), set(DEFAULTS), set(DARK)]);
  expect([await get(), statSync(file).mode & 0o777]).toEqual([DARK, 0o600]);
});

test('a damaged file gives the defaults with a warning, and is set aside by the next save', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const { file, get, set } = settingsWith('{"format":');
  expect(await get()).toEqual(DEFAULTS);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining(`${file} is damaged`));
  await set(DARK);
  const aside = readdirSync(dirname(file)).find((name) => name.includes('damaged'));
  expect([await get(), readFileSync(join(dirname(file), aside), 'utf8')]).toEqual([DARK, '{"format":']);
});

test('a newer file is never overwritten', async () => {
  const newer = '{"format":"ipcscope-settings","version":2}';
  const { file, set } = settingsWith(newer);
  await expect(set(DARK)).rejects.toThrow(/not saved.*newer ipcscope/);
  expect(readFileSync(file, 'utf8')).toBe(newer);
});

test('a setting that this release does not know is kept', async () => {
  const { file, set } = settingsWith('{"format":"ipcscope-settings","version":1,"settings":{"later":7}}');
  await set(DARK);
  expect(JSON.parse(readFileSync(file, 'utf8')).settings).toEqual({ ...DARK, later: 7 });
});
