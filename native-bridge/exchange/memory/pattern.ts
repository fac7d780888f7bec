// The bytes that prove a mapping. An allocation holds noise with a stamp on every page, so that zeros, stale bytes
// and another allocation's pages all fail. Its last bytes are one slot for each rank, where importers answer.
import { CHUNK_BYTES, type Bytes } from './memory';

const PAGE_WORDS = 1024;
const SLOT_BYTES = 16;
const SLOT_WORDS = SLOT_BYTES / 4;

export class WrongByte extends Error {
  readonly offset: number;

  /** `found` and `expected` differ, and begin at `start` in the allocation. */
  constructor(what: string, found: Buffer, expected: Buffer, start: number) {
    const at = found.findIndex((byte, index) => byte !== expected[index]);
    const hex = (bytes: Buffer) => `0x${bytes.toString('hex', at, at + 1)}`;
    super(`${what} holds ${hex(found)} at offset ${start + at}, where ${hex(expected)} was written`);
    this.offset = start + at;
  }
}

let noise = new Uint32Array(0);
/** Kept between rounds, since fresh pages cost more than the comparison. */
let scratch = Buffer.alloc(0);

/** The same in every process. It can be reused, since every stamp overwrites the same words. */
function noiseOf(words: number): Uint32Array {
  if (noise.length < words) {
    noise = new Uint32Array(words);
    for (let index = 0; index < words; index++) noise[index] = Math.imul(index + 1, 0x9e3779b1) | 0x01010101;
  }
  return noise;
}

/** The code that runs for each handle avoids Buffer's ranged methods: their checks cost more than copying a page. */
export class Pattern {
  private readonly words: Uint32Array;
  private readonly answerWords = new Int32Array(SLOT_WORDS);
  private readonly answer = Buffer.from(this.answerWords.buffer);
  private readonly slotsAt: number;
  /** The bytes before the slots, in the pieces in which they are copied. All pieces use the same two buffers. */
  private readonly chunks: { offset: number; expected: Buffer; found: Buffer }[];

  /** `size` is a whole number of pages. */
  constructor(
    private readonly seed: number,
    size: number,
    private readonly worldSize: number,
  ) {
    const longest = Math.min(size, CHUNK_BYTES);
    this.words = noiseOf(longest / 4);
    if (scratch.length < longest) scratch = Buffer.allocUnsafeSlow(longest);
    this.slotsAt = size - worldSize * SLOT_BYTES;
    this.chunks = Array.from({ length: Math.ceil(this.slotsAt / CHUNK_BYTES) }, (_, count) => {
      const offset = count * CHUNK_BYTES;
      const length = Math.min(CHUNK_BYTES, this.slotsAt - offset);
      return { offset, expected: Buffer.from(this.words.buffer, 0, length), found: scratch.subarray(0, length) };
    });
  }

  private stamp(offset: number, length: number, owner: number, index: number): void {
    const { words } = this;
    for (let word = 0; word < length / 4; word += PAGE_WORDS) {
      words[word] = this.seed;
      words[word + 1] = owner;
      words[word + 2] = index;
      words[word + 3] = (offset / 4 + word) / PAGE_WORDS;
    }
  }

  private setAnswer(importer: number, owner: number, index: number): void {
    const { answerWords } = this;
    answerWords[0] = ~this.seed;
    answerWords[1] = owner;
    answerWords[2] = index;
    answerWords[3] = importer;
  }

  /** The owner writes its pattern. `tick` is called after every chunk. */
  fill(memory: Bytes, owner: number, index: number, tick: () => void): void {
    for (const { offset, expected } of this.chunks) {
      this.stamp(offset, expected.length, owner, index);
      memory.write(offset, expected);
      tick();
    }
  }

  /** The importer checks the pattern, then answers in its slot. Throws WrongByte. */
  checkAndAnswer(memory: Bytes, owner: number, index: number, importer: number, tick: () => void): void {
    for (const { offset, expected, found } of this.chunks) {
      this.stamp(offset, expected.length, owner, index);
      memory.read(offset, found);
      if (!found.equals(expected)) throw new WrongByte(`handle ${index} of rank ${owner}`, found, expected, offset);
      tick();
    }
    this.setAnswer(importer, owner, index);
    memory.write(this.slotsAt + importer * SLOT_BYTES, this.answer);
  }

  /** The owner reads all the slots once. The result throws WrongByte unless that importer's answer is there. */
  readAnswers(memory: Bytes, owner: number, index: number): (importer: number) => void {
    const slots = new Int32Array(this.worldSize * SLOT_WORDS);
    memory.read(this.slotsAt, Buffer.from(slots.buffer));
    return (importer) => {
      this.setAnswer(importer, owner, index);
      for (let word = 0; word < SLOT_WORDS; word++) {
        if (slots[importer * SLOT_WORDS + word] === this.answerWords[word]) continue;
        const at = importer * SLOT_BYTES;
        const found = Buffer.from(slots.buffer, at, SLOT_BYTES);
        throw new WrongByte(`the answer of rank ${importer} in handle ${index}`, found, this.answer, this.slotsAt + at);
      }
    };
  }
}
