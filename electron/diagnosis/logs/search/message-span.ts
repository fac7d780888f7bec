// Finds the message in a container runtime's or journald's record without decoding it. A line that was wrapped or cut
// goes on in the next record's message, so the fields between the two must be left out of the search.
import { BACKSLASH, bytesOf, hasAt } from './bytes';

interface Span {
  start: number;
  end: number;
}

const BRACE = 0x7b;
const QUOTE = 0x22;
const SPACE = 0x20;
const COLON = 0x3a;
const COMMA = 0x2c;
const DASH = 0x2d;
const LOG = bytesOf('{"log"');
const STREAM = bytesOf('"stream"');
const MESSAGE = bytesOf('"MESSAGE"');
const CRI_TAGS = ['stdout F', 'stderr F', 'stdout P', 'stderr P'].map(bytesOf);
const CRI_TAG_LENGTH = 8;
const SHORTEST_TIME = 20;
const LONGEST_TIME = 40;

function afterSeparator(bytes: Buffer, from: number): number {
  let at = from;
  while (bytes[at] === SPACE || bytes[at] === COLON || bytes[at] === COMMA) at++;
  return at;
}

/** Where the JSON string that opens at `at` closes, or 0 if there is none or it was cut short. */
function closingQuote(bytes: Buffer, at: number, end: number): number {
  if (bytes[at] !== QUOTE) return 0;
  for (let quote = at; (quote = bytes.indexOf(QUOTE, quote + 1)) > 0 && quote < end;) {
    let before = quote - 1;
    while (bytes[before] === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return 0;
}

function keyAt(bytes: Buffer, { start, end }: Span, key: Uint8Array): number {
  for (let at = start; at < end - key.length; at++) {
    if (bytes[at + 1] === key[1] && hasAt(bytes, at, key)) return at;
  }
  return 0;
}

function narrowJson(bytes: Buffer, span: Span): void {
  const docker = hasAt(bytes, span.start, LOG);
  const key = docker ? span.start : keyAt(bytes, span, MESSAGE);
  if (!docker && !key) return;
  const opening = afterSeparator(bytes, key + (docker ? LOG : MESSAGE).length);
  const closing = closingQuote(bytes, opening, span.end);
  if (!closing || (docker && !hasAt(bytes, afterSeparator(bytes, closing + 1), STREAM))) return;
  span.start = opening + 1;
  span.end = closing;
}

function narrowCri(bytes: Buffer, span: Span): void {
  const last = Math.min(span.start + LONGEST_TIME, span.end - CRI_TAG_LENGTH - 1);
  let at = span.start + SHORTEST_TIME;
  while (at < last && bytes[at] !== SPACE) at++;
  if (at > last) return;
  for (const tag of CRI_TAGS) if (hasAt(bytes, at + 1, tag)) span.start = at + 1 + CRI_TAG_LENGTH;
}

/** Leaves the span of any other line as it is. It changes `span`, since a new object for each line would be slow. */
export function narrowToMessage(bytes: Buffer, span: Span): void {
  if (bytes[span.start] === BRACE) narrowJson(bytes, span);
  else if (bytes[span.start + 4] === DASH) narrowCri(bytes, span);
}
