import { appendFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { runCli, runCliJson, scratchFolder, startCli } from '../../support/cli';
import { fdLimitError, logOf, ordinaryLine } from '../../support/sample-log';

function logFile(content, name = 'job.log') {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

test.each([
  ['an IPC error', fdLimitError(3), 1, 'failing', ['fd-limit']],
  ['a plain OOM', 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB', 0, 'healthy', ['not-ipc']],
  [
    'a silent hang',
    'INFO 03-10 11:17:53 [pynccl.py:69] vLLM is using nccl==2.21.5',
    3,
    'unknown',
    ['first-collective-hangs'],
  ],
  ['nothing', '', 3, 'unknown', []],
])('a log with %s gives the same from a file and from a pipe', async (_, log, code, verdict, causes) => {
  for (const run of [await runCliJson(['explain', logFile(log)]), await runCliJson(['explain', '-'], { input: log })]) {
    expect(run).toMatchObject({ code, json: { schemaVersion: 1, verdict, emulated: false } });
    expect(run.json.findings.map(({ cause }) => cause)).toEqual(causes);
  }
});

test('ties an error to its rank and time, folds its repeats, and puts it ahead of its echoes in another file', async () => {
  const echo = logFile(
    '[2026-03-10 00:00:09 TP0] TimeoutError: timed out waiting for POSIX fd exchange\n',
    'rank0.log',
  );
  const { json } = await runCliJson(['explain', echo, logFile(fdLimitError(3).repeat(3))]);
  expect(json.findings).toMatchObject([{ cause: 'fd-limit', ranks: [3] }]);
  expect(json.events).toMatchObject([
    { role: 'cause', line: 6, count: 3, ranks: [3], time: '2026-03-10 00:00:00' },
    { role: 'echo', source: echo, ranks: [0] },
  ]);
});

test('prints the cause and its fix, and none of the log’s terminal escapes', async () => {
  const input = 'Too many open files \x1b]0;title\x07\x1b[2J\x9b2J\n';
  const { stdout } = await runCli(['explain', '-'], { input, env: { CI: 'true', NO_COLOR: undefined } });
  expect(stdout).toMatch(/fd-limit[^]*ulimit/);
  for (const control of ['\x1b', '\x07', '\x9b']) expect(stdout).not.toContain(control);
});

test('prints a table of the lines that matter, with long lines cut and many ranks counted', async () => {
  const echo = `RuntimeError: Connection closed by peer ${'x'.repeat(99)}\n`;
  const input = fdLimitError(7) + [0, 1, 2, 3, 4].map((rank) => `[rank${rank}]: ${echo}`).join('');
  const { stdout } = await runCli(['explain', '-'], { input });
  expect(stdout).toMatch(/^6 +2026-03-10 00:00:00 +7 +Cause +RuntimeError.*\n7 +5 ranks +Echo +.{89}… \(×5\)$/m);
});

test('finds an error at the end of an overlong line, and in the good part of a damaged gzip file', async () => {
  const packed = gzipSync(Buffer.concat([Buffer.from(fdLimitError(1)), logOf(ordinaryLine, 1e6)]));
  for (const log of [`${'x'.repeat(5e6)} expected one fd, got header=1, ancillary=0`, packed.subarray(0, -1000)]) {
    expect((await runCliJson(['explain', logFile(log)])).json.findings[0].cause).toBe('fd-limit');
  }
  const cut = await runCliJson(['explain', logFile(gzipSync(logOf(ordinaryLine, 1e5)).subarray(0, -1000))]);
  expect(cut).toMatchObject({ code: 3, json: { summary: expect.stringContaining('damaged or incomplete gzip') } });
});

test('says why a log cannot be read, and exits 2', async () => {
  const folder = join(scratchFolder(), 'logs');
  mkdirSync(folder);
  for (const [args, reason] of [
    [[join(folder, 'absent.log')], 'no such file'],
    [[folder], 'it is a folder'],
    [[logFile(Buffer.from('28b52ffd0000000000', 'hex'))], 'zstdcat'],
    [['--follow', logFile(gzipSync('text'))], 'compressed'],
  ]) {
    expect(await runCli(['explain', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(reason) });
  }
});

test('--follow reads on through a rotation and a truncation', async () => {
  const path = logFile(ordinaryLine(0));
  const { output, child, done } = startCli(['explain', '--follow', '--json', path]);
  const causes = () =>
    JSON.parse(output.stdout.split('\n').at(-2))
      .findings.map(({ cause }) => cause)
      .sort();
  await expect.poll(causes).toEqual([]);

  renameSync(path, `${path}.1`);
  appendFileSync(`${path}.1`, fdLimitError(1));
  writeFileSync(path, 'RuntimeError: pidfd_getfd: Operation not permitted\n');
  await expect.poll(causes).toEqual(['fd-limit', 'pidfd-denied']);

  // Longer than what it replaces, so the size does not show the truncation.
  writeFileSync(path, `OSError: AF_UNIX path too long\n${ordinaryLine(0)}`);
  await expect.poll(causes).toEqual(['fd-limit', 'pidfd-denied', 'socket-path-too-long']);
  child.kill('SIGINT');
  expect(await done).toMatchObject({ signal: null, code: 1 });
});
