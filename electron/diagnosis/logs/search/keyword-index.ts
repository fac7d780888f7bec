// Lets a search of compact text look at only one 32-bit word in every four bytes, and still meet every keyword.
import { COMPACT_BYTES, CompactText } from './compact-text';
import { bytesOf } from './keyword-finder';

export const WORD = 4;
/** A shorter keyword would need words of which two bytes are unknown. */
const SHORTEST_KEYWORD = 5;
const SLOTS = 2 ** 16;

export const slotOf = (word: number): number => Math.imul(word, 0x9e3779b1 | 0) >>> 16;

/** A keyword that may start `offset` bytes before a word. */
export interface Candidate {
  keyword: Uint8Array;
  offset: number;
  next?: Candidate;
}

export interface KeywordIndex {
  /** For each `slotOf` a word, its place in `candidates`, or 0. */
  slots: Uint16Array;
  candidates: (Candidate | undefined)[];
}

export function compactKeywords(keywords: readonly string[]): Uint8Array[] {
  return keywords.map((keyword) => {
    const bytes = bytesOf(keyword);
    const text = new CompactText(bytes, bytes.length);
    text.append(0, bytes.length);
    if (text.length >= SHORTEST_KEYWORD) return text.bytes.subarray(0, text.length);
    throw new Error(`the keyword "${keyword}" has fewer than ${SHORTEST_KEYWORD} characters beside its spaces`);
  });
}

/** The slots of the word at `offset`. Where that reaches past the keyword by a byte, the byte may be any, or none. */
function slotsAt(keyword: Uint8Array, offset: number): number[] {
  let word = 0;
  for (let index = 0; index < WORD; index++) word |= (keyword[offset + index] ?? 0) << (8 * index);
  if (offset >= 0 && offset + WORD <= keyword.length) return [slotOf(word)];
  return [0, ...COMPACT_BYTES].map((byte) => slotOf(word | (offset < 0 ? byte : byte << 24)));
}

/** Of each keyword it lists the words that are rarest in `sample`: a common one would stop the search on every line. */
export function indexKeywords(keywords: Uint8Array[], sample: CompactText): KeywordIndex {
  const counts = new Uint32Array(SLOTS);
  for (let at = 0; at + WORD <= sample.length; at++) (counts[slotOf(sample.words.getInt32(at, true))] as number)++;

  const index: KeywordIndex = { slots: new Uint16Array(SLOTS), candidates: [undefined] };
  for (const keyword of keywords) {
    for (let alignment = 0; alignment < WORD; alignment++) {
      const offsets = [];
      for (let offset = alignment; offset + WORD <= keyword.length; offset += WORD) offsets.push(offset);
      if (!offsets.length) offsets.push(alignment === WORD - 1 ? -1 : alignment);
      const cost = (offset: number) =>
        slotsAt(keyword, offset).reduce((sum, slot) => sum + (counts[slot] as number), 0);
      const offset = offsets.reduce((best, other) => (cost(other) < cost(best) ? other : best));
      for (const slot of slotsAt(keyword, offset)) {
        const place = (index.slots[slot] ||= index.candidates.length);
        index.candidates[place] = { keyword, offset, next: index.candidates[place] };
      }
    }
  }
  return index;
}
