import { existsSync, mkdirSync, readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openHistory } from '../../../electron/history/history';
import { scratchFolder } from '../../support/cli';
import { AT, sampleDoctor, sampleFinding, sampleJob, sampleLog, sampleStatus } from '../../support/sample-runs';
import { scratchHistory } from '../../support/scratch-history';

const summaries = async (history) => (await history.list()).runs.map(({ summary }) => summary);

test('a run survives a restart, whole and private, and can be removed', async () => {
  const { env, folder, history } = scratchHistory();
  const run = sampleDoctor({ findings: [sampleFinding()] });
  await history.keep(run);
  const reopened = openHistory(env);
  const { runs } = await reopened.list();
  expect(runs).toMatchObject([{ kind: 'doctor', at: AT, verdict: 'failing', causes: ['fd-limit'] }]);
  expect(await reopened.get(runs[0].id)).toEqual(run);
  const modes = [dirname(folder), folder, join(folder, `${runs[0].id}.json`)].map((path) => statSync(path).mode);
  expect(modes.map((mode) => mode & 0o777)).toEqual([0o700, 0o700, 0o600]);
  await reopened.remove(runs[0].id);
  await expect(history.get(runs[0].id)).rejects.toThrow('no longer there');
});

test('a relative XDG folder is ignored', async () => {
  const HOME = scratchFolder();
  await openHistory({ HOME, XDG_STATE_HOME: 'here' }).keep(sampleDoctor());
  expect(readdirSync(join(HOME, '.local/state/ipcscope/history'))).toHaveLength(1);
});

test('a secret that an earlier release stored is not shown', async () => {
  const { history } = scratchHistory();
  const jobs = [sampleJob({ command: ['train.py', '--wandb_key', 'hunter2'] })];
  await history.keep(sampleStatus({ jobs, summary: 'failed on https://bob:hunt…' }));
  const [{ id, summary }] = (await history.list()).runs;
  expect(summary).toBe('failed on https://bob:REDACTED…');
  expect((await history.get(id)).jobs[0].launcher.command).toEqual(['train.py', '--wandb_key', 'REDACTED']);
});

test('each kind is bounded by itself, in count', async () => {
  const { history } = scratchHistory({ runs: 2, bytes: 2 ** 20 });
  await history.keep(sampleDoctor({ at: AT - 1, summary: 'doctor' }));
  for (const n of [1, 2, 3, 4]) await history.keep(sampleStatus({ at: AT + n, summary: `status ${n}` }));
  expect(await summaries(history)).toEqual(['status 4', 'status 3', 'doctor']);
  await history.keep(sampleStatus({ at: AT, summary: 'after the clock was set back' }));
  expect(await summaries(history)).toEqual(['status 4', 'after the clock was set back', 'doctor']);
});

test('and in bytes; a run over the bound is turned away and displaces nothing', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const { history } = scratchHistory({ runs: 100, bytes: 25_000 });
  for (const [n, bytes] of [10_000, 10_000, 10_000, 30_000].entries()) {
    await history.keep(sampleLog(['x'.repeat(bytes)], { at: AT + n, summary: `log ${n}` }));
  }
  expect(await summaries(history)).toEqual(['log 2', 'log 1']);
  expect(warn).toHaveBeenCalledWith(expect.stringMatching(/not kept.*over 24.4 KiB/));
});

test('damaged and newer records are named, hide nothing, and outlive pruning', async () => {
  const { folder, history } = scratchHistory({ runs: 1, bytes: 2 ** 20 });
  await history.keep(sampleDoctor({ summary: 'first' }));
  const bad = { 'cut.json': '{"format":"ipcscope-run","ver', 'newer.json': '{"format":"ipcscope-run","version":2}' };
  for (const [name, text] of Object.entries(bad)) writeFileSync(join(folder, `2020-doctor-${name}`), text);
  writeFileSync(join(folder, 'wrong.json'), '{"format":"ipcscope-run","version":1,"run":{"kind":"doctor"}}');
  mkdirSync(join(folder, 'folder.json'));
  await history.keep(sampleDoctor({ at: AT + 1, summary: 'second' }));
  expect(await history.list()).toMatchObject({
    runs: [{ summary: 'second' }],
    damaged: [
      'wrong.json: damaged (run.schemaVersion is not valid)',
      'folder.json: damaged (not a regular file)',
      '2020-doctor-newer.json: written by a newer ipcscope (format version 2)',
      '2020-doctor-cut.json: damaged (cut short, or not JSON)',
    ],
  });
  await expect(history.get('2020-doctor-newer')).rejects.toThrow('newer ipcscope');
});

test('a draft that a kill left is swept once it is old, and not before', async () => {
  const { folder, history } = scratchHistory();
  mkdirSync(folder, { recursive: true });
  const [old, young] = ['old', 'young'].map((name) => join(folder, `.ipcscope-draft-${name}`));
  for (const draft of [old, young]) writeFileSync(draft, '{');
  utimesSync(old, 0, 0);
  await history.keep(sampleDoctor());
  expect([old, young].map(existsSync)).toEqual([false, true]);
});

test.each(['../outside', '/etc/x', '..', '', 'a\0b', 'a\\b'])('the id %j is refused', async (id) => {
  const { folder, history } = scratchHistory();
  await history.keep(sampleDoctor());
  writeFileSync(join(folder, '../outside.json'), '');
  await expect(history.get(id)).rejects.toThrow('is not the id of a run');
  await expect(history.remove(id)).rejects.toThrow('is not the id of a run');
  expect(existsSync(join(folder, '../outside.json'))).toBe(true);
});
