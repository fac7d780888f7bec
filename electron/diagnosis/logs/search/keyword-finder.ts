// Searches for a few hundred words at once, in any case, looking at only one 32-bit word in every four bytes.

/** Any run of this many bytes holds one of the words that the search looks at. */
const WINDOW = 7;
const LOWER = 0x20;
const LOWER_WORD = 0x20202020;
const COMMONEST_LAST = 'gfpmucdlhrsnioate ';

const slotOf = (word: number) => Math.imul(word | LOWER_WORD, 0x9e3779b1) >>> 16;

/** Where the keyword's rarest run starts: a common one would stop the search on every line. */
function rarestWindow(keyword: string): number {
  const commonness = Array.from({ length: keyword.length - WINDOW + 1 }, (_, start) =>
    [...keyword.slice(start, start + WINDOW)].reduce((sum, letter) => sum + COMMONEST_LAST.indexOf(letter), 0),
  );
  return commonness.indexOf(Math.min(...commonness));
}

function holds(bytes: Uint8Array, start: number, keyword: Uint8Array): boolean {
  if (start + keyword.length > bytes.length) return false;
  for (let index = 0; index < keyword.length; index++) {
    if (((bytes[start + index] as number) | LOWER) !== keyword[index]) return false;
  }
  return true;
}

export interface KeywordFinder {
  /**
   * Gives a position inside the first keyword that starts at or after `from`, or Infinity.
   * With `onClue`, it tells of every keyword instead, in lower case.
   */
  (bytes: Buffer, from?: number, onKeyword?: (keyword: string) => void): number;
  readonly keywords: readonly string[];
}

export function createKeywordFinder(keywords: string[]): KeywordFinder {
  const slots = new Uint16Array(2 ** 16);
  const buckets: { text: string; keyword: Uint8Array; offset: number }[][] = [[]];
  for (const text of new Set(keywords.map((keyword) => keyword.toLowerCase()))) {
    if (text.length < WINDOW) throw new Error(`the keyword "${text}" has fewer than ${WINDOW} characters`);
    const keyword = Buffer.from(Buffer.from(text).map((byte) => byte | LOWER));
    const window = rarestWindow(text);
    for (let offset = window; offset < window + 4; offset++) {
      const slot = slotOf(keyword.readInt32LE(offset));
      slots[slot] ||= buckets.push([]) - 1;
      buckets[slots[slot]]?.push({ text, keyword, offset });
    }
  }

  function find(bytes: Buffer, from = 0, onKeyword?: (keyword: string) => void): number {
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = from, last = bytes.length - 4; at <= last; at += 4) {
      const bucket = slots[slotOf(words.getInt32(at, true))] as number;
      if (bucket === 0) continue;
      for (const { text, keyword, offset } of buckets[bucket] ?? []) {
        if (at - offset < from || !holds(bytes, at - offset, keyword)) continue;
        if (!onKeyword) return at;
        onKeyword(text);
      }
    }
    return Infinity;
  }
  return Object.assign(find, { keywords });
}

export const BACKSLASH = 0x5c;

export const byteOf = (character: string): number => character.charCodeAt(0);

export const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);

/** Whether `part` stands at `at`. For a few bytes this is many times faster than `Buffer.compare`. */
export function hasAt(bytes: Uint8Array, at: number, part: Uint8Array): boolean {
  for (let index = 0; index < part.length; index++) {
    if (bytes[at + index] !== part[index]) return false;
  }
  return true;
}
