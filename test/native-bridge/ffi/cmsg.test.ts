import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeRights, encodeRights } from '../../../native-bridge/ffi/cmsg';

const SEEDED = { seed: 253, numRuns: 500 };
const fdLists = fc.array(fc.nat(), { maxLength: 253 });

test('fds survive encoding, and a cut buffer gives only the whole ones', () => {
  const holds = fc.property(fdLists, fc.nat(1032), (fds, cut) => {
    const control = new DataView(new ArrayBuffer(1032));
    const length = encodeRights(control, fds);
    expect(decodeRights(control, length)).toEqual({ fds, otherBytes: 0 });
    const whole = Math.max(0, Math.floor((cut - 16) / 4));
    expect(decodeRights(control, Math.min(cut, length)).fds).toEqual(fds.slice(0, whole));
  });
  fc.assert(holds, SEEDED);
});

test('credentials ahead of the fds are skipped, and counted as room taken', () => {
  const [SOL_SOCKET, SCM_CREDENTIALS] = [1, 2];
  const { buffer } = Int32Array.of(28, 0, SOL_SOCKET, SCM_CREDENTIALS, 99, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  const length = 32 + encodeRights(new DataView(buffer, 32), [7]);
  expect(decodeRights(new DataView(buffer), length)).toEqual({ fds: [7], otherBytes: 32 });
});

test('any bytes decode without reading past their end', () => {
  const words = fc.array(fc.oneof(fc.constant(1), fc.nat(40), fc.integer()), { maxLength: 40 });
  const holds = fc.property(words, (values) => {
    const { buffer } = Int32Array.from(values);
    const { fds } = decodeRights(new DataView(buffer), buffer.byteLength);
    expect(fds.length).toBeLessThanOrEqual(Math.max(0, values.length - 4));
  });
  fc.assert(holds, SEEDED);
});
