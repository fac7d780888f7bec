import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { runExchangeTest } from '../../../electron/engine/exchange/exchange';
import { programOrSkip } from '../../support/find-program';

const [CAP_SYS_ADMIN, CAP_SYS_RESOURCE] = [1n << 21n, 1n << 24n];
const capabilities = BigInt(`0x${/^CapEff:\s+(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))[1]}`);

// The kernel counts a user's fds in flight over all their processes. This stays under the limit of any other test.
const NOFILE = 32;
const HOLDER = `
import socket, sys
a, b = socket.socketpair()
socket.send_fds(a, [b"x"], [0] * ${NOFILE + 1})
print(flush=True)
sys.stdin.read()`;

/** Runs an exchange while another process of this user has more fds in flight than the ranks' limit. */
async function whileHeld(context, timeoutSeconds, onWaiting) {
  context.skip((capabilities & (CAP_SYS_ADMIN | CAP_SYS_RESOURCE)) !== 0n, 'root is exempt from ETOOMANYREFS');
  const holder = spawn(programOrSkip(context, 'python3'), ['-c', HOLDER]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const onProgress = (_run, { ranks }) => {
    if (ranks.every(({ phases }) => phases.at(-1)?.phase === 'exchange')) onWaiting?.(holder);
  };
  const request = { ranks: 2, handles: 1, memory: 'host', nofile: NOFILE, timeoutSeconds };
  return runExchangeTest(request, { env: process.env, onProgress });
}

test('senders retry ETOOMANYREFS until the fds drain, and say that they had to', async (context) => {
  const result = await whileHeld(context, 60, (holder) => setTimeout(() => holder.kill(), 500));
  expect(result.exchange.transfers).toEqual({ expected: 2, verified: 2 });
  expect(result).toMatchObject({ verdict: 'degraded', findings: [{ cause: 'fds-in-flight', severity: 'warning' }] });
});

test('fds that never drain are an error, in the words of Python', async (context) => {
  const { findings, exchange } = await whileHeld(context, 2);
  expect(findings).toMatchObject([{ cause: 'fds-in-flight', severity: 'error' }]);
  expect(exchange.errors[0].message).toBe('[Errno 109] Too many references: cannot splice');
});
