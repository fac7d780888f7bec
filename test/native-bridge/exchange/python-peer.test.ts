import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { attempt, valueOf } from '../../../native-bridge/evidence/values';
import { receiveFd, sendFd } from '../../../native-bridge/exchange/fd-channel';
import { close } from '../../../native-bridge/ffi/libc';
import { createMemfd } from '../../../native-bridge/ffi/memfd';
import { accept, listenAt, poll } from '../../../native-bridge/ffi/socket';
import { scratchFolder } from '../../support/cli';
import { programOrSkip } from '../../support/find-program';

const O_CLOEXEC = 0o2000000;

function connectPeer(context, mode, ...specs) {
  const python = programOrSkip(context, 'python3');
  const path = join(scratchFolder(), 'rank_0.sock');
  const listener = listenAt(path, 1);
  onTestFinished(() => void close(listener));
  const done = promisify(execFile)(python, [join(__dirname, 'peer.py'), mode, path, ...specs]);
  poll([listener], [], 60_000);
  return { socket: accept(listener), done };
}

const peersFds = () =>
  readdirSync('/proc/self/fd').filter((fd) =>
    valueOf(attempt(() => readlinkSync(`/proc/self/fd/${fd}`)))?.includes('memfd:peer'),
  );

test('Python receives our headers and fds', async (context) => {
  const { socket, done } = connectPeer(context, 'receive');
  const fd = createMemfd(5);
  writeSync(fd, 'hello');
  expect([sendFd(socket, 3, 0, fd), sendFd(socket, 63, 2 ** 40, fd)]).toEqual(['sent', 'sent']);
  [fd, socket].forEach((one) => close(one));
  const packets = (await done).stdout.trim().split('\n');
  expect(packets.map((line) => JSON.parse(line))).toEqual([
    { header: [3, 0, 1], contents: ['hello'], flags: 0 },
    { header: [63, 2 ** 40, 1], contents: ['hello'], flags: 0 },
  ]);
});

test('we receive Python’s, close-on-exec, and know who sent them', async (context) => {
  const { socket, done } = connectPeer(context, 'send', '5,4095,1,1');
  await done;
  const { fd, ...received } = receiveFd(socket, { describe: true });
  expect(received).toMatchObject({ srcRank: 5, baseIdx: 4095, packet: { senderPid: done.child.pid, flags: [] } });
  expect(readFileSync(`/proc/self/fd/${fd}`, 'utf8')).toBe('5,4095');
  const [, flags] = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'));
  expect(parseInt(flags, 8) & O_CLOEXEC).toBe(O_CLOEXEC);
  expect(receiveFd(socket)).toEqual({ state: 'ended' });
  [fd, socket].forEach((one) => close(one));
});

test.for([
  ['1,0,1,0', 'header=1, ancillary=0', []],
  ['1,0,0,0', 'header=0, ancillary=0', []],
  ['1,0,1,2', 'header=1, ancillary=2', []],
  ['1,0,2,1', 'header=2, ancillary=1', []],
  ['1,0,9,9', 'header=9, ancillary=2', ['MSG_CTRUNC']],
])('we refuse Python’s %s in sglang’s words, and close its fds', async ([spec, words, flags], context) => {
  const { socket, done } = connectPeer(context, 'send', spec);
  await done;
  expect(receiveFd(socket)).toMatchObject({ message: `expected one fd, got ${words}`, packet: { flags } });
  expect(peersFds()).toEqual([]);
  close(socket);
});
