// Says which lines of a log end a keyword, without decoding them. It searches compact text, which runs on from line to
// line, so neither a colour code nor a wrap hides a keyword. A false hit costs only the time to decode a few lines.
import { CompactText } from './compact-text';
import { compactKeywords, indexKeywords, slotOf, WORD, type Candidate, type KeywordIndex } from './keyword-index';
import { narrowToMessage } from './message-span';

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
