// Cuts a stream into lines in constant memory, and decodes only those near a clue.
import type { ClueFinder } from './clue-finder';

/** A pasted excerpt may be wrapped or coloured in mid-word, which hides clues; so this much is read in full. */
export const READ_IN_FULL = 256 * 1024;
/** A longer line comes in pieces, which overlap so that no signature is cut in two. */
export const LONGEST_LINE = 128 * 1024;
const OVERLAP = 1024;
/** How much stays in reach behind the current line. */
const HISTORY = 64 * 1024;
const LINES_BEFORE = 6;
const LINES_AFTER = 2;
/** Docker and containerd cut a line into records of 16 KiB, perhaps through a clue. */
const RECORD_SIZE = 16 * 1024;
const LF = 10;
const CR = 13;

export interface LineSink {
  line(text: string, number: number): void;
  /** Whether the next line matters even without a clue, as inside a traceback. */
  wantsMore(): boolean;
}

export class LineSplitter {
  bytes = 0;
  private readonly buffer = Buffer.allocUnsafeSlow(4 * LONGEST_LINE);
  private filled = 0;
  /** Where the unfinished line starts. */
  private start = 0;
  private feeds = 0;
  private returns = 0;
  private ahead = 0;
  /** A ring of the lines last passed over: start and end in the stream, and number. */
  private readonly passed = new Float64Array(3 * LINES_BEFORE);
  private passedCount = 0;

  constructor(
    private readonly findClue: ClueFinder,
    private readonly sink: LineSink,
  ) {}

  /** Lines are numbered as `grep -n` does, unless a bare CR is all that ends them. */
  private get ended(): number {
    return this.feeds || this.returns;
  }

  get lines(): number {
    const last = this.buffer[this.filled - 1];
    return this.ended + (this.filled > 0 && last !== LF && (last !== CR || this.feeds > 0) ? 1 : 0);
  }

  /** The end of the stream so far. */
  tail(): Buffer {
    return this.buffer.subarray(Math.max(0, this.filled - HISTORY), this.filled);
  }

  push(chunk: Uint8Array): void {
    for (let done = 0; done < chunk.length;) {
      if (this.filled === this.buffer.length) this.compact();
      const part = chunk.subarray(done, done + this.buffer.length - this.filled);
      this.buffer.set(part, this.filled);
      this.filled += part.length;
      this.bytes += part.length;
      done += part.length;
      this.split(false);
    }
  }

  end(): void {
    this.split(true);
  }

  private compact(): void {
    const from = this.start - HISTORY;
    this.buffer.copyWithin(0, from, this.filled);
    this.filled -= from;
    this.start -= from;
  }

  private split(final: boolean): void {
    const view = this.buffer.subarray(0, this.filled);
    const base = this.bytes - this.filled;
    const next = (byte: number, from: number) => {
      const at = view.indexOf(byte, from);
      return at < 0 ? view.length : at;
    };
    let { start } = this;
    let [feed, bareReturn, clue] = [-1, -1, -1];
    while (start < view.length) {
      if (feed < start) feed = next(LF, start);
      if (bareReturn < start) bareReturn = next(CR, start);
      const stop = Math.min(feed, bareReturn);
      const overlong = stop - start > LONGEST_LINE;
      if (stop === view.length && !overlong && !final) break;

      const end = overlong ? start + LONGEST_LINE : stop;
      if (end > start) {
        if (clue < start) clue = this.findClue(view, start);
        const record = !overlong && end - start >= RECORD_SIZE;
        this.offer(base + start, base + end, clue < end || record);
      }
      if (overlong) {
        start = end - OVERLAP;
        clue = -1;
      } else {
        if (view[stop] === LF) this.feeds++;
        else if (view[stop] === CR) this.returns++;
        start = Math.min(stop + 1, view.length);
      }
    }
    this.start = start;
  }

  private offer(start: number, end: number, hasClue: boolean): void {
    if (!hasClue && this.ahead === 0 && start >= READ_IN_FULL && !this.sink.wantsMore()) {
      const slot = 3 * (this.passedCount++ % LINES_BEFORE);
      this.passed[slot] = start;
      this.passed[slot + 1] = end;
      this.passed[slot + 2] = this.ended + 1;
      return;
    }
    for (let index = Math.max(0, this.passedCount - LINES_BEFORE); index < this.passedCount; index++) {
      const [from = 0, to = 0, number = 0] = this.passed.subarray(3 * (index % LINES_BEFORE));
      if (start - from <= HISTORY) this.emit(from, to, number);
    }
    this.passedCount = 0;
    this.ahead = hasClue ? LINES_AFTER : Math.max(0, this.ahead - 1);
    this.emit(start, end, this.ended + 1);
  }

  private emit(start: number, end: number, number: number): void {
    const base = this.bytes - this.filled;
    this.sink.line(this.buffer.toString('utf8', start - base, end - base), number);
  }
}
