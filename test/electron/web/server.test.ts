import { execFileSync } from 'node:child_process';
import { readdirSync, readlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { orUndefined } from '../../../native-bridge/evidence/values';
import { CLI, runCli, scratchFolder } from '../../support/cli';
import { stage } from '../../support/live';
import { startServe } from '../../support/serve';
import { sglangJob } from '../../support/stand-ins';

let server;
beforeAll(async () => void (server = await startServe()));
afterAll(() => server.stop());

/** Unlike fetch, this sends any Host and any path as they are. */
const statusOf = (path, headers = {}, method = 'GET') =>
  new Promise((resolve, reject) => {
    const answer = (response) => resolve(response.destroy().statusCode);
    request(server.origin, { path, headers, method }, answer).on('error', reject).end();
  });
const withToken = (headers = {}) => ({ Authorization: `Bearer ${server.token}`, ...headers });

test('the page comes from loopback with a strict CSP, and does not hold the token', async () => {
  expect(server.origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  const response = await fetch(server.origin);
  expect(response.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(response.headers.get('content-security-policy')).not.toContain('unsafe');
  const page = await response.text();
  expect(page).toContain('<title>ipcscope');
  expect(page).not.toContain(server.token);
});

test.each(['/api/app.info', '/api/events'])('%s needs the token', async (path) => {
  expect(await statusOf(path, {}, 'POST')).toBe(401);
  expect(await statusOf(path, { Authorization: `Bearer ${server.token.slice(1)}` }, 'POST')).toBe(401);
  expect(await statusOf(path, withToken(), 'POST')).toBe(200);
});

test('each start has its own token', async () => {
  const other = await startServe();
  onTestFinished(other.stop);
  expect(await statusOf('/api/app.info', { Authorization: `Bearer ${other.token}` }, 'POST')).toBe(401);
});

test.each([
  [{ Host: 'site.example' }, 403],
  [{ Host: '127.0.0.1.site.example' }, 403],
  [{ Origin: 'http://site.example' }, 403],
  [{ Origin: 'null' }, 403],
  [{ Host: 'localhost:9000', Origin: 'http://localhost:9001' }, 403],
  // The near end of an SSH tunnel.
  [{ Host: 'localhost:9000', Origin: 'http://localhost:9000' }, 200],
])('%j gets %i on every route, even with the token', async (headers, status) => {
  for (const path of ['/', '/metrics', '/api/app.info']) {
    expect(await statusOf(path, withToken(headers), 'POST')).toBe(status);
  }
});

test.each(['/../cli.cjs', '/../../scripts/x.js', '/assets/../../renderer/index.html', '/%2e%2e/renderer/index.html'])(
  'nothing is served at %s',
  async (path) => expect(await statusOf(path)).toBe(404),
);

test('bad calls are answered with the reason', async () => {
  expect(await statusOf('/api/app.info', withToken())).toBe(405);
  expect(await (await server.post('app.info', '{')).json()).toEqual({ ok: false, message: 'The request is not JSON.' });
  expect(await server.call('constructor')).toEqual({ ok: false, message: 'There is no call named constructor.' });
  expect((await server.call('exchange.run', { ranks: 99 })).message).toContain('from 2 to 64, not 99');
  expect((await server.call('exchange.run', { rank: 2 })).message).toContain('"rank"');
});

test('an exchange streams its progress, and can be cancelled', async () => {
  const events = await fetch(`${server.origin}/api/events`, { headers: withToken() });
  const stuck = { ranks: 2, memory: 'host', fault: { name: 'stall', rank: 1 }, timeoutSeconds: 600 };
  const running = server.call('exchange.run', stuck);
  let heard = '';
  for await (const text of events.body.pipeThrough(new TextDecoderStream())) {
    if ((heard += text).includes('"phase":"exchange"')) break;
  }
  expect(heard).toContain('"name":"exchange.progress"');
  expect((await server.call('exchange.run', {})).message).toMatch(/^Another test is running/);
  await server.call('test.cancel');
  expect((await running).value).toMatchObject({ verdict: 'unknown', exchange: { outcome: 'cancelled' } });
  expect((await server.call('exchange.run', { ranks: 2, memory: 'host' })).value.verdict).toBe('healthy');
});

test('a port that is taken is named', async () => {
  const { port } = new URL(server.origin);
  expect(await runCli(['serve', '--port', port])).toMatchObject({
    code: 2,
    stderr: `ipcscope: 127.0.0.1:${port} is in use\n`,
  });
});

test('the demo shows its own job, and none of the host’s', async () => {
  await stage().start(sglangJob(3));
  const demo = await startServe(['--demo', 'single'], { env: { IPCSCOPE_WATCH_PID: '' } });
  onTestFinished(demo.stop);
  const { value } = await demo.call('status.get');
  expect(value.jobs.map(({ ranks }) => ranks.length)).toEqual([1]);
});

test('a long read ends when its caller has gone, and when the server is stopped', async () => {
  const own = await startServe();
  onTestFinished(() => void own.child.kill('SIGKILL'));
  const path = join(scratchFolder(), 'sparse.log');
  writeFileSync(path, 'Loading weights\n'.repeat(10_000));
  truncateSync(path, 2 ** 40);
  const fds = `/proc/${own.child.pid}/fd`;
  const isOpen = () => readdirSync(fds).some((fd) => orUndefined(() => readlinkSync(join(fds, fd))) === path);
  const input = { sources: [{ kind: 'path', path }], here: false };

  const caller = new AbortController();
  own.post('logs.explain', JSON.stringify(input), caller.signal).catch(() => {});
  await expect.poll(isOpen).toBe(true);
  caller.abort();
  await expect.poll(isOpen).toBe(false);

  own.call('logs.explain', { ...input, id: 'tab' }).catch(() => {});
  own.call('logs.follow', { path, here: false }).catch(() => {});
  await expect.poll(isOpen).toBe(true);
  expect(await own.stop()).toEqual([0, null]);
});

test('SIGTERM ends the server even while a read is stuck in the kernel', async () => {
  const [fifo, script] = ['fifo', 'stuck.cjs'].map((name) => join(scratchFolder(), name));
  execFileSync('mkfifo', [fifo]);
  writeFileSync(script, `require('node:fs').open(${JSON.stringify(fifo)}, () => {});`);
  const own = await startServe([], { command: [process.execPath, '--require', script, CLI] });
  onTestFinished(() => void own.child.kill('SIGKILL'));
  expect(await own.stop()).toEqual([null, 'SIGKILL']);
});
