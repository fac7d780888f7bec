import { constants, copyFileSync } from 'node:fs';
import { Refusal } from '../../native-bridge/evidence/refusal';
import { messageOf } from '../../native-bridge/evidence/values';
import { Settings } from '../api/history';
import { uniqueWord, writePrivately } from './durable-file';
import { damaged, type Format, readStored, type Stored } from './stored-file';

const FORMAT: Format = { format: 'ipcscope-settings', version: 1 };

/** Loose, so that saving keeps the settings that a later release has added. */
const StoredSettings = Settings.loose();

function read(file: string): Stored<Settings> {
  const stored = readStored(file, FORMAT);
  if (stored.state !== 'ok') return stored;
  const { data } = StoredSettings.safeParse(stored.content.settings);
  return data ? { state: 'ok', content: data } : damaged('a setting is not valid');
}

/** The defaults stand in for a file that cannot be read. */
export function readSettings(file: string): Settings {
  const stored = read(file);
  if (stored.state === 'ok') return Settings.parse(stored.content);
  if (stored.state !== 'absent') console.warn(`ipcscope: using default settings, since ${file} is ${stored.reason}.`);
  return Settings.parse({});
}

export async function writeSettings(file: string, settings: Settings): Promise<void> {
  const before = read(file);
  try {
    if (before.state === 'newer' || before.state === 'unreadable') throw new Error(`it is ${before.reason}`);
    if (before.state === 'damaged') copyFileSync(file, `${file}.damaged-${uniqueWord()}`, constants.COPYFILE_EXCL);
    const merged = { ...(before.state === 'ok' && before.content), ...settings };
    await writePrivately(file, `${JSON.stringify({ ...FORMAT, settings: merged }, null, 2)}\n`);
  } catch (error) {
    throw new Refusal(`The settings were not saved in ${file}: ${messageOf(error)}`);
  }
}
