import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism, getPriority } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runExchangeTest } from '../../../electron/engine/exchange/exchange';
import { createSocketFolder, sweepSocketFolders } from '../../../native-bridge/exchange/socket-folder';
import { runCli, scratchFolder, startCli } from '../../support/cli';
import { childrenOf, statOf, stillRunning } from '../../support/processes';

/** The command, once its three ranks are stuck in the exchange. */
async function startStuck() {
  const TMPDIR = scratchFolder();
  const flags = '--memory host --ranks 3 --fault stall --timeout 600 --json'.split(' ');
  const cli = startCli(['exchange', ...flags], { env: { TMPDIR } });
  await expect.poll(() => readdirSync(TMPDIR, { recursive: true }).length).toBe(4);
  const ranks = childrenOf(cli.child.pid);
  expect(ranks).toHaveLength(3);
  return { ...cli, ranks, TMPDIR };
}

test.each(['SIGINT', 'SIGTERM'])('%s ends every rank, removes the sockets, and gives no verdict', async (signal) => {
  const { child, done, ranks, TMPDIR } = await startStuck();
  expect(statSync(join(TMPDIR, readdirSync(TMPDIR)[0])).mode & 0o777).toBe(0o700);
  child.kill(signal);
  const { code, stdout } = await done;
  expect(JSON.parse(stdout)).toMatchObject({ verdict: 'unknown', findings: [], exchange: { outcome: 'cancelled' } });
  expect([code, stillRunning(ranks), readdirSync(TMPDIR)]).toEqual([3, [], []]);
});

test('SIGKILL of the parent ends every rank, and the next start sweeps its sockets', async () => {
  const { child, done, ranks, TMPDIR } = await startStuck();
  child.kill('SIGKILL');
  await done;
  await expect.poll(() => stillRunning(ranks)).toEqual([]);
  expect(readdirSync(TMPDIR)).toHaveLength(1);
  await runCli(['exchange', '--memory', 'host', '--ranks', '2'], { env: { TMPDIR } });
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test('ranks that outnumber the cores yield to the app, each in a process group of its own', async (context) => {
  const count = 2 * availableParallelism();
  context.skip(count > 16 || getPriority() === 19, 'it needs few cores, and a priority that can be lowered');
  const { child } = startCli(`exchange --memory host --ranks ${count} --fault stall --timeout 600`.split(' '));
  const [groupOf, sessionOf] = [2, 3].map((field) => (pid) => Number(statOf(pid)[field]));
  await expect.poll(() => childrenOf(child.pid).filter((pid) => groupOf(pid) === pid)).toHaveLength(count);
  for (const pid of childrenOf(child.pid)) {
    expect([getPriority(pid), sessionOf(pid)]).toEqual([Math.min(19, getPriority() + 3), sessionOf(child.pid)]);
  }
  child.kill();
  await once(child, 'close');
});

test('a sweep leaves a live exchange’s folder, and files that are not ours', () => {
  const tempDir = scratchFolder();
  const live = createSocketFolder(tempDir).pathOf(0);
  const foreign = join(tempDir, 'ipcscope_zzzzz0000', 'notes.txt');
  mkdirSync(join(foreign, '..'));
  for (const path of [live, foreign]) writeFileSync(path, '');
  sweepSocketFolders(tempDir);
  expect([live, foreign].map(existsSync)).toEqual([true, true]);
});

test('a rank that is stopped from outside is named and killed', async () => {
  let stopped;
  const onProgress = (_run, { ranks }) => {
    if (stopped || !ranks[1].phases[0]?.endMs) return;
    stopped = ranks[1].pid;
    process.kill(stopped, 'SIGSTOP');
  };
  // The stall on rank 0 only keeps the exchange open until the signal is sent.
  const request = { ranks: 2, memory: 'host', fault: { name: 'stall', rank: 0 }, timeoutSeconds: 2 };
  const { exchange } = await runExchangeTest(request, { env: process.env, onProgress });
  expect(exchange.errors).toContainEqual(expect.objectContaining({ message: 'rank 1 stopped answering for 2 s' }));
  expect(stillRunning([stopped])).toEqual([]);
});

test('the coordinator keeps no fd and no child, however an exchange ends', async () => {
  const run = (request, signal?) => runExchangeTest({ ranks: 2, memory: 'host', ...request }, { ...process, signal });
  await run({});
  const held = () => [readdirSync('/proc/self/fd').length, childrenOf(process.pid)];
  const before = held();
  await run({});
  await run({ fault: { name: 'crash', rank: 0 } });
  await run({ fault: { name: 'stall', rank: 0 }, timeoutSeconds: 600 }, AbortSignal.timeout(200));
  await run({}, AbortSignal.abort());
  expect(held()).toEqual(before);
});
