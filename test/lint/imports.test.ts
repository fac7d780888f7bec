import { ESLint } from 'eslint';
import { expect, test } from 'vitest';

const eslint = new ESLint();

async function refuses(filePath, code) {
  const [{ messages }] = await eslint.lintText(code, { filePath });
  return messages.some(({ ruleId }) => ruleId === '@typescript-eslint/no-restricted-imports');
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

test('raw IPC is kept to the bridge and the preload script', async () => {
  const code = "import { ipcMain } from 'electron';\nipcMain.on();";
  expect(await refuses('electron/desktop/window.ts', code)).toBe(true);
  expect(await refuses('electron/desktop/bridge.ts', code)).toBe(false);
});
