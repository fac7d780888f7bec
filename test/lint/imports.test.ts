import { readdirSync } from 'node:fs';
import { ESLint } from 'eslint';
import { expect, test } from 'vitest';

const eslint = new ESLint();

async function refuses(filePath, code) {
  const [{ messages }] = await eslint.lintText(code, { filePath });
  return messages.some(({ ruleId }) => /no-restricted-(imports|paths)$/.test(ruleId));
}

test.each([
  ['native-bridge/probes/x.ts', '../../electron/api/finding', true],
  ['native-bridge/probes/x.ts', 'koffi', true],
  ['native-bridge/ffi/x.ts', 'koffi', false],
  ['electron/engine/x.ts', 'electron', true],
  ['electron/engine/x.ts', '../../renderer/main', true],
  ['electron/engine/x.ts', '../../native-bridge/probes/limits', false],
  ['electron/diagnosis/x.ts', '../../native-bridge/probes/limits', true],
  ['electron/diagnosis/x.ts', 'node:fs', true],
  ['electron/desktop/x.ts', 'electron', false],
  ['renderer/x.ts', '../electron/engine/engine', true],
  ['renderer/x.ts', '../native-bridge/ffi/libc', true],
  ['renderer/x.ts', '../electron/api/contract', false],
])('%s importing %s is refused: %s', async (file, source, refused) => {
  expect(await refuses(file, `import { thing } from '${source}';\nthing();`)).toBe(refused);
});

const FILE_IN = {
  cli: 'main',
  desktop: 'main',
  web: 'server',
  engine: 'engine',
  report: 'reader',
  monitor: 'monitor',
  history: 'history',
  diagnosis: 'registry',
  present: 'cells',
  api: 'contract',
};

test.each([
  ['cli', 'web engine report monitor history diagnosis present api'],
  ['desktop', 'web engine report monitor history diagnosis present api'],
  ['web', 'engine report monitor history diagnosis present api'],
  ['engine', 'report monitor history diagnosis present api'],
  ['report', 'monitor history diagnosis present api'],
  ['monitor', 'diagnosis present api'],
  ['history', 'diagnosis present api'],
  ['diagnosis', 'present api'],
  ['present', 'api'],
  ['api', ''],
])('of the other rooms, %s may import only: %s', async (room, below) => {
  const allowed = [];
  for (const [other, file] of Object.entries(FILE_IN)) {
    const code = `export { thing } from '../${other}/${file}';`;
    if (other !== room && !(await refuses(`electron/${room}/x.ts`, code))) allowed.push(other);
  }
  expect(allowed.join(' ')).toBe(below);
});

test.each(["export type { Engine } from '../engine/engine';", "await import('../engine/engine');"])(
  'the order of the rooms also holds for %s',
  async (code) => expect(await refuses('electron/monitor/x.ts', code)).toBe(true),
);

test('every folder in electron/ has a place in that order', () => {
  expect(readdirSync('electron').sort()).toEqual(Object.keys(FILE_IN).sort());
});

test('raw IPC is kept to the bridge and the preload script', async () => {
  const code = "import { ipcMain } from 'electron';\nipcMain.on();";
  expect(await refuses('electron/desktop/window.ts', code)).toBe(true);
  expect(await refuses('electron/desktop/bridge.ts', code)).toBe(false);
});
