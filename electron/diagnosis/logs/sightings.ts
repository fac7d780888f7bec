// The lines that matter, with their repeats folded. However long the log, there is a bounded number of them.
import type { Entry } from './catalogue';
import type { Match } from './matcher';
import type { Origin } from './prefixes';
import { remembering } from './remembering';
import type { Placed } from './tracebacks';

export interface Writer extends Origin {
  source: string;
}

export interface Sighting extends Omit<Match, 'groups'> {
  /** Where it was first seen. */
  first: Writer & { line: number };
  /** The last time that the log gave before it, for putting several logs in order. */
  moment?: string;
  count: number;
  writers: Writer[];
  /** The ranks that it blames. */
  peers: number[];
}

const MOST_WORDINGS = 6;
const MOST_WRITERS = 128;
const LONGEST_TEXT = 600;

/** Repeats differ in their numbers, addresses and made-up names. */
const wordingOf = remembering((text) => text.replace(/ \[repeated \d+x.*|(?<=nccl-)\w+|\b[a-z_]*\d\w*/gi, ''));

export function sightingOf(
  { entry, text, survived }: Match,
  { origin, number }: Placed,
  source: string,
  time = origin.time,
): Sighting {
  return {
    entry,
    survived,
    text: text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text,
    first: { ...origin, source, line: number },
    moment: time,
    count: 0,
    writers: [],
    peers: [],
  };
}

export class Sightings {
  /** In the order in which they were first seen. */
  readonly all: Sighting[] = [];
  private readonly byEntry = new Map<Entry, Map<string, Sighting>>();

  add(match: Match, line: Placed, source: string, lastTime?: string): void {
    const wordings = this.byEntry.get(match.entry) ?? new Map<string, Sighting>();
    this.byEntry.set(match.entry, wordings);
    const wording = wordingOf(match.text);
    const key = wordings.has(wording) || wordings.size < MOST_WORDINGS ? wording : String(match.survived);
    let sighting = wordings.get(key);
    if (!sighting) {
      sighting = sightingOf(match, line, source, lastTime);
      wordings.set(key, sighting);
      this.all.push(sighting);
    }

    const { writers, peers } = sighting;
    const { rank, pid } = line.origin;
    sighting.count += Number(/\[repeated (\d{1,6})x across cluster\]/.exec(match.text)?.[1] ?? 1);
    const known = writers.some((each) => each.rank === rank && each.pid === pid && each.source === source);
    if (!known && writers.length < MOST_WRITERS) writers.push({ ...line.origin, source });
    const peer = Number(match.groups.peer);
    if (Number.isSafeInteger(peer) && !peers.includes(peer) && peers.length < MOST_WRITERS) peers.push(peer);
  }
}

export const ranksOf = (writers: Origin[]): number[] =>
  [...new Set(writers.flatMap(({ rank }) => rank ?? []))].sort((a, b) => a - b);
