// Searches decoded text for a few hundred words at once. It looks at every fourth place only, since one regular
// expression for them all makes a log of long lines a quarter slower to read.
import { slotOf, SLOTS, WORD } from './bytes';

/** Any run of this many characters holds four that start at a place where the search looks. */
const WINDOW = 7;

/** Gives a function that lists the keywords of a text, in lower case, with where each starts. */
export function createKeywordFinder(keywords: string[]) {
  const slots = new Uint16Array(SLOTS);
  const candidates: { keyword: string; offset: number }[][] = [[]];
  for (const keyword of new Set(keywords.map((each) => each.toLowerCase()))) {
    if (keyword.length < WINDOW) throw new Error(`the keyword "${keyword}" has fewer than ${WINDOW} characters`);
    // Many keywords start or end alike, so their middles are looked for.
    const middle = (keyword.length - WINDOW) >> 1;
    for (let offset = middle; offset < middle + WORD; offset++) {
      const place = (slots[slotOf(Buffer.from(keyword, 'latin1').readInt32LE(offset))] ||= candidates.push([]) - 1);
      candidates[place]?.push({ keyword, offset });
    }
  }

  return (text: string) => {
    const lower = text.toLowerCase();
    const found: { keyword: string; start: number }[] = [];
    const bytes = Buffer.from(lower, 'latin1');
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0, last = bytes.length - WORD; at <= last; at += WORD) {
      const place = slots[slotOf(words.getInt32(at, true))] as number;
      if (place === 0) continue;
      for (const { keyword, offset } of candidates[place] ?? []) {
        if (at >= offset && lower.startsWith(keyword, at - offset)) found.push({ keyword, start: at - offset });
      }
    }
    return found;
  };
}
