import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { version } from 'electron/package.json';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { findElectron } from '../../../electron/cli/window/electron-binary';
import { runCli, scratchFolder, startCli } from '../../support/cli';
import * as desktop from '../../support/desktop';
import { writeTree } from '../../support/file-tree';
import { programOrSkip, skipWithout } from '../../support/find-program';
import { expectServedInstead, projectCopy } from '../../support/installation';
import { startProgram, succeed } from '../../support/program';

/** Named, but never connected to. */
const SOME_DISPLAY = { DISPLAY: ':59999' };
const ARCHIVE = `electron-v${version}-linux-${process.arch}.zip`;

/** A folder with a shell script in Electron's place. */
function fakeElectron(script) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'electron'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return folder;
}

/** A fresh `npm install`, whose Electron is still to be downloaded, from a mirror that `answer` plays. */
async function freshInstall(answer, args = []) {
  const mirror = createServer(answer).listen(0, '127.0.0.1');
  onTestFinished(() => void mirror.close().closeAllConnections());
  await once(mirror, 'listening');
  const downloader = ['package.json', 'install.js'].map((file) => `node_modules/electron/${file}`);
  const libraries = ['koffi', '@electron', '@electron-internal'].map((name) => `node_modules/${name}`);
  const folder = projectCopy(['package.json', 'dist', ...downloader], libraries);
  const env = {
    ...SOME_DISPLAY,
    ELECTRON_OVERRIDE_DIST_PATH: undefined,
    ELECTRON_MIRROR: `http://127.0.0.1:${mirror.address().port}/`,
    electron_config_cache: join(folder, 'cache'),
    electron_use_remote_checksums: '1',
  };
  return { folder, start: () => startProgram([process.execPath, join(folder, 'dist/cli.cjs'), ...args], { env }) };
}

/** Answers as a mirror that holds a fake Electron. */
async function mirrorOf(context, script) {
  const folder = fakeElectron(script);
  await succeed([programOrSkip(context, 'zip'), ARCHIVE, 'electron'], { cwd: folder });
  const zip = readFileSync(join(folder, ARCHIVE));
  const sums = `${createHash('sha256').update(zip).digest('hex')} *${ARCHIVE}\n`;
  return ({ url }, response) => response.end(url.endsWith('.zip') ? zip : sums);
}

test('with no display it serves', () =>
  expectServedInstead(startCli([], { env: desktop.NO_DISPLAY }), /there is no display/));

test('as root it serves', ({ skip }) => {
  skip(!desktop.isRoot, 'this user is not root');
  return expectServedInstead(startCli([], { env: SOME_DISPLAY }), /as root/);
});

test.for([
  [['--demo', 'nothing'], /no emulated workstation named "nothing"/],
  [['stauts'], /unknown command 'stauts'/],
  [['--demo=p2p-corrupt', 'status'], /put --demo after the command/],
])('%j is refused before anything opens', async ([args, message]) => {
  expect(await runCli(args, { env: desktop.NO_DISPLAY })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

describe('for an ordinary user with a display', () => {
  beforeEach(desktop.skipAsRoot);

  test('the real window opens, and closing it ends the command', async (context) => {
    skipWithout(context, 'electron', !findElectron() && 'Electron’s binary is not here');
    desktop.skipWithoutSandbox(context);
    const env = await desktop.openDesktop(context);
    const { stdout, stderr } = await desktop.expectWindowAndQuit(context, env, startCli([], { env }));
    expect(stdout + stderr).not.toMatch(/No window|http:/);
  });

  test('the command-line package serves', () => {
    const folder = projectCopy(['package.json', 'dist'], ['node_modules/koffi']);
    const env = { ...SOME_DISPLAY, ELECTRON_OVERRIDE_DIST_PATH: undefined, NODE_PATH: undefined };
    const run = startProgram([process.execPath, join(folder, 'dist/cli.cjs')], { env });
    return expectServedInstead(run, /comes without Electron/);
  });

  test('an Electron that cannot start is named, and it serves', () => {
    const dist = fakeElectron('echo "libgtk-3.so.0: cannot open shared object file" >&2; exit 127');
    const run = startCli([], { env: { ...SOME_DISPLAY, ELECTRON_OVERRIDE_DIST_PATH: dist } });
    return expectServedInstead(run, /libgtk-3[^]*ended at once, with code 127/);
  });

  test('an override that holds no Electron is named, and it serves', () => {
    const run = startCli([], { env: { ...SOME_DISPLAY, ELECTRON_OVERRIDE_DIST_PATH: scratchFolder() } });
    return expectServedInstead(run, /ELECTRON_OVERRIDE_DIST_PATH names/);
  });

  test('a refused download is named, and it serves, even past a half-unpacked binary', async () => {
    const { folder, start } = await freshInstall((_, response) => response.writeHead(404).end());
    writeTree(folder, { 'node_modules/electron/dist/electron': 'half' });
    await expectServedInstead(start(), /could not be downloaded.*404/);
  });

  test('while a download hangs it serves', async () => {
    await expectServedInstead((await freshInstall(() => {})).start(), /still downloading/);
  });

  test('a slow download opens the window when it ends, with the sandbox on, and is kept', async (context) => {
    const mirror = await mirrorOf(context, 'echo "opened: $*"');
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const { folder, start } = await freshInstall(
      (...exchange) => released.then(() => mirror(...exchange)),
      ['--demo', 'p2p-corrupt'],
    );
    const opened = `opened: ${folder} --demo=p2p-corrupt\n`;

    const first = start();
    await expect.poll(() => first.output.stdout).toContain('http://127.0.0.1');
    release();
    expect(await first.done).toMatchObject({ code: 0, stdout: expect.stringContaining(opened) });
    expect(await start().done).toMatchObject({ code: 0, stdout: opened, stderr: '' });
  });
});
