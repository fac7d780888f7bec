// Says which lines of a log end a keyword, without decoding them. It searches compact text, which runs on from line to
// line, so neither a colour code nor a wrap hides a keyword. A false hit costs only the time to decode a few lines.
import { bytesOf, slotOf, SLOTS, WORD } from './bytes';
import { COMPACT_BYTES, CompactText } from './compact-text';
import { narrowToMessage } from './message-span';

/** A shorter keyword would need words of which two bytes are unknown. */
const SHORTEST_KEYWORD = 5;

/** A keyword that may start `offset` bytes before a word. */
interface Candidate {
  keyword: Uint8Array;
  offset: number;
  next?: Candidate;
}

/** Lets a search look at only one 32-bit word in every four bytes, and still meet every keyword. */
interface KeywordIndex {
  /** For each `slotOf` a word, its place in `candidates`, or 0. */
  slots: Uint16Array;
  candidates: (Candidate | undefined)[];
}

function compactKeywords(keywords: readonly string[]): Uint8Array[] {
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
function indexKeywords(keywords: Uint8Array[], sample: CompactText): KeywordIndex {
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

/** A log's common words change, as when a server has started; so the index is rebuilt, less often each time. */
const REINDEX_GROWTH = 8;

export class LineSearch {
  /** How many characters of compact text the last line had. */
  length = 0;
  private readonly keywords: Uint8Array[];
  private readonly longestKeyword: number;
  private readonly text: CompactText;
  private readonly span = { start: 0, end: 0 };
  private index: KeywordIndex;
  private timesFull = 0;
  private reindexAt = REINDEX_GROWTH;
  /** Where the search goes on: at the end of the text, or in a keyword that the next line may complete. */
  private next = 0;

  constructor(
    keywords: readonly string[],
    private readonly source: Buffer,
    longestLine: number,
  ) {
    this.keywords = compactKeywords(keywords);
    this.longestKeyword = Math.max(0, ...this.keywords.map(({ length }) => length));
    this.text = new CompactText(source, longestLine + this.longestKeyword + WORD);
    this.index = indexKeywords(this.keywords, this.text);
  }

  /** Takes the lines of the source in turn. */
  endsKeyword(start: number, end: number): boolean {
    const { span, text } = this;
    if (text.length + end - start > text.capacity) this.makeRoom();
    span.start = start;
    span.end = end;
    narrowToMessage(this.source, span);
    const lineStart = text.length;
    text.append(span.start, span.end);
    this.length = text.length - lineStart;
    return this.search(lineStart);
  }

  private makeRoom(): void {
    if (++this.timesFull === this.reindexAt) {
      this.index = indexKeywords(this.keywords, this.text);
      this.reindexAt *= REINDEX_GROWTH;
    }
    this.text.keepLast(this.longestKeyword + WORD);
    this.next = 0;
  }

  private search(lineStart: number): boolean {
    const { words, length } = this.text;
    const { slots, candidates } = this.index;
    let found = false;
    let at = this.next | 0;
    // The last word may lack a byte. It is then looked at again with the next line.
    this.next = at + ((length - at) & -WORD);
    for (const last = (length - WORD + 1) | 0; at <= last; at = (at + 4) | 0) {
      const place = slots[slotOf(words.getInt32(at, true))] as number;
      if (place !== 0 && this.compare(candidates[place], at, lineStart)) found = true;
    }
    return found;
  }

  private compare(first: Candidate | undefined, at: number, lineStart: number): boolean {
    const { bytes, length } = this.text;
    let found = false;
    for (let candidate = first; candidate; candidate = candidate.next) {
      const { keyword } = candidate;
      const start = at - candidate.offset;
      if (start < 0) continue;
      let same = 0;
      while (same < keyword.length && bytes[start + same] === keyword[same]) same++;
      if (same === keyword.length) found ||= start + same > lineStart;
      else if (start + same === length) this.next = Math.min(this.next, at);
    }
    return found;
  }
}
