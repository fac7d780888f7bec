// The bytes that prove a mapping. An allocation holds noise with a stamp on every page, so that zeros, stale bytes
// and another allocation's pages all fail. Its last bytes are one slot for each rank, where importers answer.
import { CHUNK_BYTES, type Bytes } from './memory';

const PAGE_WORDS = 1024;
const SLOT_BYTES = 16;

export class WrongByte extends Error {
  constructor(
    readonly offset: number,
    what: string,
    found: Buffer,
    expected: Buffer,
    at: number,
  ) {
    const hex = (bytes: Buffer) => `0x${bytes.toString('hex', at, at + 1)}`;
    super(`${what} holds ${hex(found)} at offset ${offset}, where ${hex(expected)} was written`);
  }
}

function compare(found: Buffer, expected: Buffer, length: number, offset: number, describe: () => string): void {
  if (found.compare(expected, 0, length, 0, length) === 0) return;
  const at = found.findIndex((byte, index) => byte !== expected[index]);
  throw new WrongByte(offset + at, describe(), found, expected, at);
}

let noise = new Uint32Array(0);
/** Kept between rounds, since fresh pages cost more than the comparison. */
let scratch = Buffer.alloc(0);

/** The same in every process. Stamps overwrite only the words that the next stamps overwrite again. */
function noiseOf(words: number): Uint32Array {
  if (noise.length < words) {
    noise = new Uint32Array(words);
    for (let index = 0; index < words; index++) noise[index] = Math.imul(index + 1, 0x9e3779b1) | 0x01010101;
  }
  return noise;
}

export class Pattern {
  private readonly words: Uint32Array;
  private readonly expected: Buffer;
  private readonly found: Buffer;
  private readonly answer = Buffer.alloc(SLOT_BYTES);
  private readonly slotsAt: number;

  /** `size` is a whole number of pages. */
  constructor(
    private readonly seed: number,
    private readonly size: number,
    private readonly worldSize: number,
  ) {
    const chunk = Math.min(size, CHUNK_BYTES);
    this.words = noiseOf(chunk / 4);
    this.expected = Buffer.from(this.words.buffer, 0, chunk);
    if (scratch.length < chunk) scratch = Buffer.allocUnsafeSlow(chunk);
    this.found = scratch.subarray(0, chunk);
    this.slotsAt = size - worldSize * SLOT_BYTES;
  }

  private chunkAt(offset: number, owner: number, index: number): Buffer {
    const { words, expected } = this;
    const length = Math.min(expected.length, this.size - offset);
    for (let word = 0; word < length / 4; word += PAGE_WORDS) {
      words[word] = this.seed;
      words[word + 1] = owner;
      words[word + 2] = index;
      words[word + 3] = (offset / 4 + word) / PAGE_WORDS;
    }
    return length === expected.length ? expected : expected.subarray(0, length);
  }

  private answerOf(importer: number, owner: number, index: number): Buffer {
    this.answer.writeInt32LE(~this.seed, 0);
    this.answer.writeInt32LE(owner, 4);
    this.answer.writeInt32LE(index, 8);
    this.answer.writeInt32LE(importer, 12);
    return this.answer;
  }

  /** The owner writes its pattern. `tick` is called after every chunk. */
  fill(memory: Bytes, owner: number, index: number, tick: () => void): void {
    for (let offset = 0; offset < this.size; offset += CHUNK_BYTES) {
      memory.write(offset, this.chunkAt(offset, owner, index));
      tick();
    }
  }

  /** The importer checks the pattern, then answers in its slot. Throws WrongByte. */
  checkAndAnswer(memory: Bytes, owner: number, index: number, importer: number, tick: () => void): void {
    for (let offset = 0; offset < this.slotsAt; offset += CHUNK_BYTES) {
      const expected = this.chunkAt(offset, owner, index);
      const found = expected.length === this.found.length ? this.found : this.found.subarray(0, expected.length);
      memory.read(offset, found);
      const length = Math.min(expected.length, this.slotsAt - offset);
      compare(found, expected, length, offset, () => `handle ${index} of rank ${owner}`);
      tick();
    }
    memory.write(this.slotsAt + importer * SLOT_BYTES, this.answerOf(importer, owner, index));
  }

  /** The owner reads all the slots once. The result throws WrongByte unless that importer's answer is there. */
  readAnswers(memory: Bytes, owner: number, index: number): (importer: number) => void {
    const slots = Buffer.allocUnsafe(this.worldSize * SLOT_BYTES);
    memory.read(this.slotsAt, slots);
    return (importer) => {
      const at = importer * SLOT_BYTES;
      const describe = () => `the answer of rank ${importer} in handle ${index}`;
      compare(slots.subarray(at), this.answerOf(importer, owner, index), SLOT_BYTES, this.slotsAt + at, describe);
    };
  }
}
