import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { attempt, valueOf } from '../../../native-bridge/evidence/values';
import { CLI, runCli, scratchFolder } from '../../support/cli';
import { programOrSkip } from '../../support/find-program';
import { startProgram } from '../../support/program';
import { fdLimitError, ordinaryLine } from '../../support/sample-log';
import { startServe } from '../../support/serve';

function scratch() {
  const [log, fifo] = ['job.log', 'fifo'].map((name) => join(scratchFolder(), name));
  writeFileSync(log, ordinaryLine(0));
  execFileSync('mkfifo', [fifo]);
  return { log, fifo };
}

async function serveForTest() {
  const server = await startServe();
  onTestFinished(() => void server.child.kill('SIGKILL'));
  return server;
}

const explaining = (path) => ({ sources: [{ kind: 'path', path, pipes: true }], here: false });

test('serve refuses pipes and devices, and goes on answering', async () => {
  const { log, fifo } = scratch();
  const { call, stop } = await serveForTest();
  for (const [path, kind] of [...Array(5).fill([fifo, 'a pipe']), ['/dev/zero', 'a device']]) {
    const refused = { ok: false, message: expect.stringContaining(kind) };
    expect(await call('logs.explain', explaining(path))).toEqual(refused);
    expect(await call('logs.follow', { path, here: false })).toEqual(refused);
  }
  expect((await call('logs.explain', explaining(log))).value.verdict).toBe('healthy');
  await stop();
});

test('serve stops reading a huge file when its caller goes away, and on SIGTERM', async () => {
  const { log } = scratch();
  truncateSync(log, 2 ** 40);
  const { origin, token, child, call, stop } = await serveForTest();
  const fds = `/proc/${child.pid}/fd`;
  const reading = () => readdirSync(fds).some((fd) => valueOf(attempt(() => readlinkSync(join(fds, fd)))) === log);

  const caller = new AbortController();
  const request = { method: 'POST', headers: { Authorization: `Bearer ${token}` }, signal: caller.signal };
  fetch(`${origin}/api/logs.explain`, { ...request, body: JSON.stringify(explaining(log)) }).catch(() => {});
  await expect.poll(reading).toBe(true);
  caller.abort();
  await expect.poll(reading).toBe(false);

  call('logs.explain', explaining(log)).catch(() => {});
  await expect.poll(reading).toBe(true);
  await stop();
});

test('the command line reads pipes and /dev/null, and refuses a device that never ends', async () => {
  const { log, fifo } = scratch();
  writeFileSync(log, fdLimitError(1));
  const script = `explain() { "$0" "$CLI" explain "$@" >/dev/null; echo $?; }
    explain <(cat "$LOG"); cat "$LOG" | explain /dev/stdin; cat "$LOG" >"$FIFO" & explain "$FIFO"; explain /dev/null`;
  const { done } = startProgram(['bash', '-c', script, process.execPath], { env: { CLI, LOG: log, FIFO: fifo } });
  expect((await done).stdout).toBe('1\n1\n1\n3\n');
  expect(await runCli(['explain', '/dev/zero'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a device'),
  });
});

test('--follow says what became of its file, is not healthy meanwhile, and picks the file up again', async (context) => {
  const { log, fifo } = scratch();
  // Without its capabilities, root too needs permission to read.
  const confined =
    process.getuid() === 0 ? [programOrSkip(context, 'setpriv'), '--bounding-set=-dac_override,-dac_read_search'] : [];
  const { output } = startProgram([...confined, process.execPath, CLI, 'explain', '--follow', '--json', log]);
  const latest = () => {
    const { verdict, sources } = JSON.parse(output.stdout.split('\n').at(-2));
    return `${verdict}: ${sources[0].notice}`;
  };
  for (const [change, expected] of [
    [() => {}, /^healthy: undefined/],
    [() => chmodSync(log, 0), /^unknown: .*permission denied/],
    [() => chmodSync(log, 0o600), /^healthy: undefined/],
    [() => rmSync(log), /^unknown: .*deleted/],
    [() => renameSync(fifo, log), /^unknown: .*a pipe/],
    [() => (rmSync(log), writeFileSync(log, '')), /^unknown: .*an empty file/],
    [() => appendFileSync(log, ordinaryLine(1)), /^healthy: .*was replaced/],
    [() => appendFileSync(log, ordinaryLine(2), 'utf16le'), /^unknown: /],
    [() => writeFileSync(log, fdLimitError(1)), /^failing: .*was truncated/],
    [() => rmSync(log), /^failing: .*deleted/],
  ]) {
    change();
    await expect.poll(latest).toMatch(expected);
  }
});

test('--follow tells a terminal of a deletion, also when the log is already failing', async () => {
  const { log } = scratch();
  writeFileSync(log, fdLimitError(1));
  const { output } = startProgram([process.execPath, CLI, 'explain', '--follow', log]);
  await expect.poll(() => output.stdout).toContain('FAILING');
  rmSync(log);
  await expect.poll(() => output.stdout).toContain(`${log}: it was deleted`);
});
