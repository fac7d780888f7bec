// Text in lower case, without spaces, colour codes, quote marks and JSON escapes, which could all split a keyword.
import { colourEnd, mayStartColour } from './colours';
import { BACKSLASH, byteOf } from './bytes';

const UNICODE = 0x75;
const JSON_SPACES = [...'nrt'].map(byteOf);

/** What is kept of each byte. 0 stands for spaces, control characters, quote marks of mail and all beyond ASCII. */
const KEPT = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte <= 0x20 || byte >= 0x7f || byte === byteOf('>') || byte === BACKSLASH
    ? 0
    : byteOf(String.fromCharCode(byte).toLowerCase()),
);
const STARTS_ESCAPE = Uint8Array.from(KEPT, (_, byte) => Number(mayStartColour(byte)));

/** Every byte that compact text can have. */
export const COMPACT_BYTES = [...new Set(KEPT)].filter((byte) => byte > 0);

/** For each two bytes: those that are kept, and above them their count. -1 where an escape may start. */
function pairTable(): Int32Array {
  const pairs = new Int32Array(2 ** 16);
  for (let pair = 0; pair < pairs.length; pair++) {
    const first = pair & 0xff;
    const second = pair >> 8;
    const a = KEPT[first] as number;
    const b = KEPT[second] as number;
    const escape =
      STARTS_ESCAPE[second] || first === BACKSLASH || (STARTS_ESCAPE[first] && mayStartColour(first, second));
    pairs[pair] = escape ? -1 : (a ? a | (b << 8) : b) | ((Math.sign(a) + Math.sign(b)) << 16);
  }
  return pairs;
}
let sharedPairs: Int32Array | undefined;

function hexAt(bytes: Uint8Array, at: number): number {
  let value = 0;
  for (let index = at; index < at + 4; index++) {
    const digit = (bytes[index] as number) | 0x20;
    if (digit >= 0x30 && digit <= 0x39) value = 16 * value + digit - 0x30;
    else if (digit >= 0x61 && digit <= 0x66) value = 16 * value + digit - 0x57;
    else return -1;
  }
  return value;
}

/** The compact text of parts of one buffer. */
export class CompactText {
  length = 0;
  readonly bytes: Uint8Array;
  readonly words: DataView;
  private readonly sourceWords: DataView;
  private readonly pairs = (sharedPairs ??= pairTable());

  constructor(
    private readonly source: Uint8Array,
    readonly capacity: number,
  ) {
    // A whole word is written, and read, at the very end.
    this.bytes = new Uint8Array(capacity + 4);
    this.words = new DataView(this.bytes.buffer);
    this.sourceWords = new DataView(source.buffer, source.byteOffset, source.length);
  }

  /** All of a large log passes through here, so it takes four bytes at a time wherever no escape may start. */
  append(start: number, end: number): void {
    const { source, sourceWords, bytes, words, pairs } = this;
    let length = this.length | 0;
    let at = start | 0;
    while (at < end) {
      for (; ((at + 4) | 0) <= end; at = (at + 4) | 0) {
        const word = sourceWords.getInt32(at, true);
        const low = pairs[word & 0xffff] as number;
        const high = pairs[word >>> 16] as number;
        if ((low | high) < 0) break;
        const count = low >> 16;
        words.setInt32(length, (low & 0xffff) | (high << (count << 3)), true);
        length = (length + count + (high >> 16)) | 0;
      }
      // A single byte is a pair whose first byte is 0.
      for (let one; at < end && (one = pairs[(source[at] as number) << 8] as number) >= 0; at = (at + 1) | 0) {
        bytes[length] = one;
        length = (length + (one >> 16)) | 0;
      }
      if (at >= end) break;
      const afterColour = colourEnd(source, at, end);
      this.length = length;
      at = (afterColour || this.appendUnescaped(at, end)) | 0;
      length = this.length | 0;
    }
    bytes[length] = 0;
    this.length = length;
  }

  keepLast(count: number): void {
    const dropped = Math.max(0, this.length - count);
    this.bytes.copyWithin(0, dropped, this.length);
    this.length -= dropped;
  }

  private appendUnescaped(at: number, end: number): number {
    const { source } = this;
    const byte = source[at] as number;
    this.add(byte);
    if (byte !== BACKSLASH || at + 1 === end) return at + 1;
    const letter = source[at + 1] as number;
    const code = letter === UNICODE && at + 5 < end ? hexAt(source, at + 2) : -1;
    if (code < 0) return at + (JSON_SPACES.includes(letter) ? 2 : 1);
    this.add(Math.min(code, 0xff));
    return at + 6;
  }

  private add(byte: number): void {
    const kept = KEPT[byte] as number;
    if (kept) this.bytes[this.length++] = kept;
  }
}
