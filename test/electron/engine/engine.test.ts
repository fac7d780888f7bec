import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { isAlive } from '../../../native-bridge/probes/system';
import { engineForTest } from '../../support/engine';
import { programOrSkip } from '../../support/find-program';

test('Verify says still-there until the limit is really raised', async (context) => {
  const prlimit = programOrSkip(context, 'prlimit');
  const job = spawn('bash', ['-c', 'ulimit -Sn 64; echo; exec sleep 600']);
  onTestFinished(() => void job.kill());
  await once(job.stdout, 'data');
  const { call, verify } = await engineForTest();
  const [finding] = (await call('exchange.run', { ranks: 2, handles: 40, memory: 'host', like: job.pid })).findings;
  expect(finding.cause).toBe('fd-limit');
  expect((await verify(finding)).state).toBe('still-there');
  spawnSync(prlimit, ['--pid', String(job.pid), '--nofile=1000:']);
  expect((await verify(finding)).state).toBe('mended');
});

test('Verify claims nothing when its check could not have seen the cause', async () => {
  const { verify } = await engineForTest();
  const otherFault = { ranks: 2, memory: 'host', fault: { name: 'crash', rank: 1 } };
  for (const check of [{ kind: 'live' }, { kind: 'host' }, { kind: 'exchange', request: otherFault }]) {
    expect((await verify({ cause: 'duplicate-fd', verify: check })).state).toBe('unknown');
  }
});

test('the demo starts and stops with its job, and a wrong name changes nothing', async () => {
  const { call } = await engineForTest();
  await call('demo.set', { workstation: 'geforce-2' });
  await expect(call('demo.set', { workstation: 'nope' })).rejects.toThrow('no emulated workstation named "nope"');
  await expect.poll(() => call('status.get')).toMatchObject({ emulated: true, gpus: [{}, {}], jobs: [{}] });
  expect((await call('exchange.run', { ranks: 2 })).emulated).toBe(true);

  const pids = (await call('status.get')).jobs[0].ranks.map(({ pid }) => pid);
  expect((await call('demo.set', { workstation: null })).demo.active).toBeNull();
  expect((await call('status.get')).emulated).toBe(false);
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});

test('closing ends a running test, and later ones are refused', async () => {
  const { call, close } = await engineForTest();
  const running = call('exchange.run', { memory: 'host', fault: { name: 'stall', rank: 1 }, timeoutSeconds: 600 });
  await close();
  expect((await running).exchange.outcome).toBe('cancelled');
  await expect(call('exchange.run', {})).rejects.toThrow('closing');
});
