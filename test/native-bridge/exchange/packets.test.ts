import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judgePacket } from '../../../electron/diagnosis/rules/exchange/packet';
import { Packet } from '../../../native-bridge/evidence/exchange';
import { HEADER_BYTES } from '../../../native-bridge/evidence/constants';
import { receiveFd } from '../../../native-bridge/exchange/fd-channel';
import { mismatchText } from '../../../native-bridge/exchange/wire';
import { close } from '../../../native-bridge/ffi/libc';
import { createMemfd } from '../../../native-bridge/ffi/memfd';
import { payload, sendMessage } from '../../../native-bridge/ffi/message';
import { socketPair } from '../../../native-bridge/ffi/socket';

const u64 = fc.bigInt({ min: 0n, max: 2n ** 64n - 1n });
const packets = fc.record({
  fields: fc.tuple(u64, u64, fc.oneof(fc.constant(1n), fc.bigInt({ min: 0n, max: 4n }), u64)),
  length: fc.oneof(fc.constant(HEADER_BYTES), fc.integer({ min: 1, max: 64 })),
  attached: fc.oneof(fc.constant(1), fc.integer({ min: 0, max: 6 })),
});

test('any packet through the kernel is accepted exactly when sglang would, is explained, and leaks no fd', () => {
  const [sender, receiver] = socketPair();
  const fd = createMemfd(1);
  const open = readdirSync('/proc/self/fd').length;
  const holds = fc.property(packets, ({ fields, length, attached }) => {
    fields.forEach((value, index) => payload.setBigUint64(index * 8, value, true));
    expect(sendMessage(sender, length, Array(attached).fill(fd))).toBe('sent');
    const received = receiveFd(receiver, { describe: true });
    if (received.state === 'accepted') close(received.fd);

    const acceptable = length >= HEADER_BYTES && fields[2] === 1n && attached === 1;
    expect(received.state).toBe(acceptable ? 'accepted' : 'refused');
    const packet = Packet.parse({ ...received.packet, to: 0 });
    expect([packet.length, packet.fds.length]).toEqual([length, Math.min(attached, 2)]);
    expect(packet.flags).toEqual([attached > 2 && 'MSG_CTRUNC', length > HEADER_BYTES && 'MSG_TRUNC'].filter(Boolean));
    expect(Object.values(packet.header ?? {})).toEqual(length < HEADER_BYTES ? [] : fields.map(String));
    expect(judgePacket(packet) === undefined).toBe(acceptable && length === HEADER_BYTES);
    expect(readdirSync('/proc/self/fd')).toHaveLength(open);
  });
  fc.assert(holds, { seed: 24, numRuns: 500 });
  [sender, receiver, fd].forEach((one) => close(one));
});

test('an fd that is dropped with a free slot and room for it points to a security module', () => {
  const header = { srcRank: '1', baseIdx: '0', fdCount: '1' };
  const packet = { to: 0, length: 24, header, fds: [], flags: ['MSG_CTRUNC'], controlRoom: 24, freeFdSlots: 900 };
  expect(judgePacket(packet)).toMatchObject({ cause: 'lsm-strips-fd', confidence: 'likely' });
});

test('a mismatch lists the first eight of each kind, sorted', () => {
  const missing = Array.from({ length: 12 }, (_, index) => [2, 11 - index]);
  expect(mismatchText(missing, [[9, 1]])).toBe(
    'POSIX fd exchange mismatch: missing=[(2, 0), (2, 1), (2, 2), (2, 3), (2, 4), (2, 5), (2, 6), (2, 7)], extra=[(9, 1)]',
  );
});
