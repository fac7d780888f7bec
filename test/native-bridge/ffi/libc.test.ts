import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checked, close } from '../../../native-bridge/ffi/libc';
import { createMemfd } from '../../../native-bridge/ffi/memfd';
import { sendMessage } from '../../../native-bridge/ffi/message';
import { pidfdOpen } from '../../../native-bridge/ffi/process';
import { accept, connectTo, listenAt, socketPair } from '../../../native-bridge/ffi/socket';
import { scratchFolder } from '../../support/cli';

test('a failed call names itself and its errno', () => {
  expect(() => connectTo(join(scratchFolder(), 'absent'))).toThrow(
    expect.objectContaining({ call: 'connect', code: 'ENOENT', message: '[Errno 2] No such file or directory' }),
  );
});

test('a call that a signal interrupts is made again', async () => {
  const usleep = checked('int usleep(uint)');
  const handler = () => {};
  process.on('SIGUSR2', handler);
  const sender = spawn('sh', ['-c', `echo; for i in 1 2 3 4 5; do kill -USR2 ${process.pid}; sleep 0.03; done`]);
  await once(sender.stdout, 'data');
  expect(usleep(200_000)).toBe(0);
  await once(sender, 'close');
  process.off('SIGUSR2', handler);
});

test('no fd that we open survives an exec', () => {
  const path = join(scratchFolder(), 'socket');
  const inherited = () => spawnSync('ls', ['/proc/self/fd'], { encoding: 'utf8' }).stdout;
  const before = inherited();
  const listener = listenAt(path, 1);
  const fds = [listener, connectTo(path), accept(listener), ...socketPair(), createMemfd(1), pidfdOpen(process.pid)];
  expect(inherited()).toBe(before);
  fds.forEach((fd) => close(fd));
});

test('sending never blocks, and a closed peer raises no SIGPIPE', () => {
  const [sender, receiver] = socketPair();
  let outcome;
  do outcome = sendMessage(sender, 24, []);
  while (outcome === 'sent');
  expect(outcome).toBe('full');
  close(receiver);
  expect(sendMessage(sender, 24, [])).toBe('closed');
  close(sender);
});
