import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CHUNK_BYTES } from '../../../native-bridge/exchange/memory/memory';
import { Pattern, WrongByte } from '../../../native-bridge/exchange/memory/pattern';

const [SEED, OWNER, INDEX, IMPORTER, RANKS] = [7, 1, 5, 2, 4];
const SIZE = CHUNK_BYTES + 8192;
const tick = () => {};

function filled(seed = SEED, owner = OWNER, index = INDEX) {
  const bytes = Buffer.alloc(SIZE);
  const memory = { bytes, read: (at, into) => bytes.copy(into, 0, at), write: (at, from) => from.copy(bytes, at) };
  new Pattern(seed, SIZE, RANKS).fill(memory, owner, index, tick);
  return memory;
}

const pattern = new Pattern(SEED, SIZE, RANKS);
const check = (memory) => pattern.checkAndAnswer(memory, OWNER, INDEX, IMPORTER, tick);

test('any one wrong byte is found at its offset', () => {
  const memory = filled();
  const offsets = fc.integer({ min: 0, max: SIZE - RANKS * 16 - 1 });
  const holds = fc.property(offsets, fc.integer({ min: 1, max: 255 }), (offset, flip) => {
    memory.bytes[offset] ^= flip;
    expect(() => check(memory)).toThrow(expect.objectContaining({ offset }));
    memory.bytes[offset] ^= flip;
  });
  fc.assert(holds, { seed: 1234, numRuns: 25 });
});

test('another run’s, rank’s or handle’s memory does not pass', () => {
  for (const memory of [filled(8), filled(SEED, 0), filled(SEED, OWNER, 6)]) {
    expect(() => check(memory)).toThrow(WrongByte);
  }
});

test('the owner sees only the answers that were written', () => {
  const memory = filled();
  check(memory);
  const answered = pattern.readAnswers(memory, OWNER, INDEX);
  expect(() => answered(IMPORTER)).not.toThrow();
  expect(() => answered(3)).toThrow(/^the answer of rank 3 in handle 5/);
});
