// Secrets are removed once, where text enters: from /proc, a log, a child process or a stored file. See docs/secrets.md.
import { memoize } from '../values';
import { findSecrets, mayHoldSecret, WORD_BREAK, type Span } from './find';
import { isSecretField, looksRandom } from './names';

/** A bare word, so that a command or a URL that holds it stays well formed. */
export const REMOVED = 'REDACTED';

/** How much of the text before a line may hold the name or the start of a secret in that line. */
export const CONTEXT = 300;

/** Replaces what `spans` cover of `text`, which starts at `offset` in the text that they were found in. */
function replace(text: string, spans: Span[], offset = 0): string {
  let clean = '';
  let done = 0;
  for (const span of spans.sort(([a], [b]) => a - b)) {
    const [start, end] = [Math.max(span[0] - offset, 0), Math.min(span[1] - offset, text.length)];
    if (end <= Math.max(start, done)) continue;
    if (start > done || !clean) clean += text.slice(done, start) + REMOVED;
    done = end;
  }
  return clean + text.slice(done);
}

/** The secrets of `text` as it follows `before`. One that began in `before` starts below 0. */
const findAfter = (before: string, text: string): Span[] =>
  findSecrets(before + text).map(([start, end]) => [start - before.length, end - before.length]);

export const removeSecrets = (text: string): string => replace(text, findSecrets(text));

/** Most lines do not continue the last one, so a first word goes only if it looks like the rest of a secret. */
function isRestOfSecret(line: string, end: number): boolean {
  const start = line.slice(0, end);
  return !start.includes(' ') && (line[end] === '@' || looksRandom(start));
}

/**
 * For the lines of one log, in turn. A secret may stand on the line after its name, or be wrapped onto a line that
 * has no prefix. `cutFrom` is the text just before `line`, if that is known to be the rest of a longer one.
 */
export function createLineCleaner() {
  let previous = '';
  return (line: string, prefixed: boolean, cutFrom?: string): string => {
    const before = cutFrom ?? (prefixed ? '' : previous);
    if (!cutFrom && !mayHoldSecret(previous + line)) {
      previous = line.slice(-CONTEXT);
      return line;
    }
    const continued = (before ? findAfter(before, line) : []).filter(
      ([start, end]) => end > 0 && (cutFrom || start > 0 || isRestOfSecret(line, end)),
    );
    const spans = [...continued, ...findAfter(`${previous}\n`, line)];
    previous = (continued.some(([start]) => start <= 0) ? before + line : line).slice(-CONTEXT);
    return replace(line, spans);
  };
}

export function removeFromArguments(words: string[]): string[] {
  const spans = findSecrets(words.join(WORD_BREAK));
  if (!spans.length) return words;
  let offset = 0;
  return words.map((word) => {
    const clean = replace(word, spans, offset);
    offset += word.length + 1;
    return clean;
  });
}

const isText = (value: unknown): value is string => typeof value === 'string';

/**
 * Copies a JSON value, changing each string. `key` is the field that holds it, or that holds its list.
 * `changeCommand` sees the words of a command together, before each is changed.
 */
export function mapStrings<T>(
  root: T,
  change: (text: string, key: string) => string,
  changeCommand: (words: string[]) => string[] = (words) => words,
): T {
  function copy(value: unknown, key: string): unknown {
    if (isText(value)) return change(value, key);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) {
      return (key === 'command' && value.every(isText) ? changeCommand(value) : value).map((each) => copy(each, key));
    }
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copy(field, name)]));
  }
  return copy(root, '') as T;
}

/** A copy of a stored run or report without its secrets. The release that wrote it may have missed some. */
export function withoutSecrets<T>(stored: T): T {
  const cleanText = memoize(removeSecrets);
  return mapStrings(stored, (text, key) => (isSecretField(key, text) ? REMOVED : cleanText(text)), removeFromArguments);
}
