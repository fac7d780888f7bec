// The job's progress in one log: how far it got, whether it was asked to end, and whether it began again.
import type { ParsedLine } from './line';
import type { Position } from './matched-lines';
import type { Match } from './matcher';
import { isStart, progressIn, type Progress } from './progress';
import { parseTime } from './time';

/** A job that was asked to end has ended within this. What follows is another job's. */
export const SHUTDOWN_MS = 120_000;
const SHUTDOWN_LINES = 5000;

/** Where a log last showed each kind of progress, or 0. */
export type Reached = Record<Progress | 'start', number>;

export class Timeline {
  readonly reached: Reached = { start: 0, setup: 0, work: 0, finish: 0 };
  /** The last line that was read. In a large log, only those near a keyword are. */
  readUpTo = 0;
  private lastTime?: string;
  private restarts = 0;
  private ended = false;
  /** After a failure the launcher sends SIGTERM to the other ranks. That is not a request to stop. */
  private shuttingDown = false;
  private stop?: { at: number; time?: number };

  constructor(private readonly source: string) {}

  /** Takes the next line, which is line `at`. */
  note(line: ParsedLine, matches: Match[], at: number): Position {
    this.readUpTo = at;
    this.lastTime = line.origin.time ?? this.lastTime;
    const entry = matches[0]?.entry;
    if (isStart(line)) {
      this.reached.start = at;
      this.restarts += Number(this.ended);
      [this.ended, this.stop] = [false, undefined];
    }
    const progress = progressOf(line, matches);
    if (progress) this.reached[progress] = at;
    if (progress === 'work' || this.reached.start === at) this.shuttingDown = false;
    if (this.stop && this.isOver(this.stop, at)) this.stop = undefined;

    const { source, lastTime, restarts } = this;
    const position = { source, at, lastTime, restarts, afterStop: this.stop !== undefined };
    if (entry?.kind === 'stop' && !entry.signature.role && !this.shuttingDown) this.stop ??= { at, time: this.now() };
    this.shuttingDown ||= entry?.kind === 'echo' && entry.signature.shows !== 'lost-peer';
    this.ended ||= line.uncaught === true || entry?.kind === 'echo' || entry?.kind === 'stop';
    return position;
  }

  /** The file was rotated, truncated or finished. */
  end(): void {
    this.stop = undefined;
  }

  private now = () => parseTime(this.lastTime ?? '', 2000);

  private isOver({ at: since, time = NaN }: { at: number; time?: number }, at: number): boolean {
    return at - since > SHUTDOWN_LINES || (this.now() ?? NaN) - time > SHUTDOWN_MS;
  }
}

/** An error line does not count as progress, even if it mentions a step. */
export const progressOf = (line: ParsedLine, matches: Match[]): Progress | undefined =>
  matches.every(({ entry, survived }) => survived ?? entry.kind === 'harmless') ? progressIn(line) : undefined;
