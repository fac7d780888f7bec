import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sampleDoctor } from '../../support/sample-runs';
import { scratchHistory } from '../../support/scratch-history';

const keeper = (name, { count = 1, bytes = 100, bound = 1000 } = {}) =>
  [process.execPath, '--import', 'tsx', join(__dirname, 'keeper.ts'), name, count, bytes, bound].map(String);

function start(env, [file, ...args]) {
  const child = spawn(file, args, { env: { ...process.env, TSX_DISABLE_CACHE: '1', ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (output[name] += text));
  return { child, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

const together = (env, options) => Promise.all(['a', 'b'].map((name) => start(env, keeper(name, options)).done));

test('two instances at once lose nothing', async () => {
  const { env, history } = scratchHistory();
  const outputs = await together(env, { count: 30 });
  const { runs, damaged } = await history.list();
  expect(outputs.map(({ stderr }) => stderr)).toEqual(['', '']);
  expect([new Set(runs.map(({ summary }) => summary)).size, damaged]).toEqual([60, []]);
});

test('two instances that prune at once keep to the bound', async () => {
  const { env, history } = scratchHistory();
  const outputs = await together(env, { count: 30, bound: 5 });
  const { runs, damaged } = await history.list();
  expect([...outputs.map(({ stderr }) => stderr), damaged]).toEqual(['', '', []]);
  expect(runs.length).toBeGreaterThanOrEqual(4);
  expect(runs.length).toBeLessThanOrEqual(5);
});

test('a kill in mid-write loses nothing that was saved, and leaves no damaged record', async () => {
  const { env, folder, history } = scratchHistory();
  mkdirSync(folder, { recursive: true });
  const { child, done } = start(env, keeper('killed', { count: 50, bytes: 4_000_000 }));
  const drafts = new Set();
  const watcher = watch(folder, (_event, name) => {
    if (name.startsWith('.') && drafts.add(name).size === 3) child.kill('SIGKILL');
  });
  const { code, stdout } = await done;
  watcher.close();
  const { runs, damaged } = await history.list();
  expect([code, damaged]).toEqual([null, []]);
  expect(runs.map(({ summary }) => summary)).toEqual(expect.arrayContaining(stdout.trim().split('\n')));
});

test('a write that fails part-way warns, and leaves the history as it was', async () => {
  const { env, folder, history } = scratchHistory();
  await history.keep(sampleDoctor());
  const before = readdirSync(folder);
  const limited = ['bash', '-c', 'ulimit -f 64; exec "$@"', 'bash', ...keeper('big', { bytes: 200_000, bound: 1 })];
  expect(await start(env, limited).done).toMatchObject({ code: 0, stderr: expect.stringMatching(/not kept.*EFBIG/) });
  expect(readdirSync(folder)).toEqual(before);
});

test('a full disk keeps the runs that fitted', async ({ skip }) => {
  const { env, folder } = scratchHistory();
  mkdirSync(folder, { recursive: true });
  const onSmallDisk = (script) => ['-Urm', 'bash', '-c', `mount -t tmpfs -o size=256k none "$0" && ${script}`, folder];
  skip(spawnSync('unshare', onSmallDisk('true')).status !== 0, 'a small disk needs an unprivileged mount namespace');
  const command = ['unshare', ...onSmallDisk('"$@" && ls -A "$0"'), ...keeper('full', { count: 4, bytes: 100_000 })];
  const { code, stdout, stderr } = await start(env, command).done;
  expect([code, stderr.match(/not kept.*ENOSPC/g)?.length]).toEqual([0, 2]);
  expect(stdout.match(/\.json$|draft/gm)).toEqual(['.json', '.json']);
});
