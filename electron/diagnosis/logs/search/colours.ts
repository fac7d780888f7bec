// Terminal escapes: a pattern for decoded text, and the same rules for bytes that are only searched.
import escapeRegExp from 'escape-string-regexp';
import { BACKSLASH, bytesOf, hasAt } from './bytes';

/** ESC as it is, and as syslog, `cat -v`, string literals and viewers spell it. */
const ESCAPE_SPELLINGS = ['\x1b', '#033', '^[', '\\x1b', '\\033', '\\u001b', '␛'];

const MOST_PARAMETERS = 40;
const LONGEST_TITLE = 2048;

export const COLOURS = new RegExp(
  [
    // A window title or a link
    String.raw`\x1b\][^\x07\x1b]{0,${LONGEST_TITLE}}(?:\x07|\x1b\\)`,
    String.raw`(?:${ESCAPE_SPELLINGS.map(escapeRegExp).join('|')})\[[\d;?]{0,${MOST_PARAMETERS}}[A-Za-z]`,
    String.raw`\x1b\(B`,
    // A paste that lost the ESC
    String.raw`\[\d[\d;]{0,20}m`,
  ].join('|'),
  'g',
);

const ESC = 0x1b;
const BELL = 0x07;
const BRACKET = 0x5b;
const TITLE = 0x5d;
const SEMICOLON = 0x3b;
const QUESTION = 0x3f;
const M = 0x6d;
const RESET_CHARSET = bytesOf('(B');
const JSON_BELL = bytesOf('\\u0007');
const JSON_ESCAPES = ['\\u001b', '\\u001B'].map(bytesOf);
const SPELLINGS = [...ESCAPE_SPELLINGS, '\\u001B', '\\u241b', '\\u241B'].map(bytesOf);
const BY_FIRST_BYTE = Array.from({ length: 256 }, (_, byte) => SPELLINGS.filter(([first]) => first === byte));

const isDigit = (byte: number) => byte >= 0x30 && byte <= 0x39;
const isLetter = (byte: number) => (byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a;

/** Whether an escape may start with this byte, or with these two. */
export function mayStartColour(first: number, second?: number): boolean {
  if (first === BRACKET) return second === undefined || isDigit(second);
  return (BY_FIRST_BYTE[first] ?? []).some((spelling) => second === undefined || (spelling[1] ?? second) === second);
}

function parametersEnd(bytes: Uint8Array, from: number, end: number): number {
  const last = Math.min(end, from + MOST_PARAMETERS);
  let at = from;
  for (; at < last; at++) {
    const byte = bytes[at] as number;
    if (!isDigit(byte) && byte !== SEMICOLON && byte !== QUESTION) break;
  }
  return at;
}

function titleEnd(bytes: Uint8Array, from: number, end: number): number {
  for (let at = from, last = Math.min(end, from + LONGEST_TITLE + 1); at < last; at++) {
    const byte = bytes[at];
    if (byte === BELL) return at + 1;
    if (byte === ESC) return bytes[at + 1] === BACKSLASH ? at + 2 : 0;
    if (byte !== BACKSLASH) continue;
    if (hasAt(bytes, at, JSON_BELL)) return at + JSON_BELL.length;
    const escape = JSON_ESCAPES.find((spelling) => hasAt(bytes, at, spelling));
    if (escape) return bytes[at + escape.length] === BACKSLASH ? at + escape.length + 2 : 0;
  }
  return 0;
}

/** `at` is just after an ESC. */
function sequenceEnd(bytes: Uint8Array, at: number, end: number): number {
  if (bytes[at] === TITLE) return titleEnd(bytes, at + 1, end);
  if (bytes[at] !== BRACKET) return hasAt(bytes, at, RESET_CHARSET) ? at + RESET_CHARSET.length : 0;
  const last = parametersEnd(bytes, at + 1, end);
  return last < end && isLetter(bytes[last] as number) ? last + 1 : 0;
}

/** Where the escape that starts at `at` ends, or 0 if none starts there. It may be inside a JSON string. */
export function colourEnd(bytes: Uint8Array, at: number, end: number): number {
  const first = bytes[at] as number;
  if (first === ESC) return sequenceEnd(bytes, at + 1, end);
  if (first === BRACKET) {
    const last = parametersEnd(bytes, at + 1, end);
    return last < end && bytes[last] === M && isDigit(bytes[at + 1] as number) ? last + 1 : 0;
  }
  const spellings = BY_FIRST_BYTE[first] as Uint8Array[];
  for (let index = 0; index < spellings.length; index++) {
    const spelling = spellings[index] as Uint8Array;
    if (hasAt(bytes, at, spelling)) return sequenceEnd(bytes, at + spelling.length, end);
  }
  return 0;
}
