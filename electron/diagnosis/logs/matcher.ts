// Finds the signature that a line has.
import { clueFinder, ENTRIES, OTHER_EXCEPTION, type Entry } from './catalogue';
import { cudaErrorsIn, type CudaCode } from './cuda-errors';
import type { Groups } from './signature';
import type { Placed } from './tracebacks';

export interface Match {
  entry: Entry;
  groups: Groups;
  /** The line, or the part of a long one that matched. */
  text: string;
}

/** What a server's users wrote is not what happened to the server. */
const REQUEST =
  /^\W*(Received request|Receive: obj=|Finish: obj=|Generated response|Request \S+ details|Prompt: )|"(GET|POST) \//;
/** Patterns see this much of a long line at a time, which also bounds what one can cost. */
const WINDOW = 1200;
const LONGEST_WRAP = 600;

const findClue = (text: string, from = 0) => clueFinder()(Buffer.from(text, 'latin1'), from);

function matchesIn(text: string, above: string[]): Match[] {
  if (findClue(text) === Infinity) return [];
  const lower = text.toLowerCase();
  let codes: CudaCode[] | undefined;
  // Joined a second time without breaks, for a frame that a terminal wrapped in mid-word.
  const context = () => `${above.join('\n')}\n${above.join('')}\n${text}`;
  return ENTRIES.flatMap((entry) => {
    const { cuda, matches, within, unless, when, role } = entry.signature;
    if (entry.words && !entry.words.some((word) => lower.includes(word))) return [];
    if (cuda && !(codes ??= cudaErrorsIn(text)).some((code) => cuda.includes(code))) return [];
    const found = matches?.exec(text);
    if (found === null || unless?.test(text) || within?.test(context()) === false) return [];
    if (role === 'doubt' && context().includes('File "')) return [];
    const groups = found?.groups ?? {};
    return when?.(groups) === false ? [] : [{ entry, groups, text }];
  });
}

/** One match for each signature in a long line, tried around each of its clues. */
function matchesInLong({ message, above }: Placed): Match[] {
  const bytes = Buffer.from(message, 'latin1');
  const found = new Map<Entry, Match>();
  for (let at = clueFinder()(bytes); at < Infinity; at = clueFinder()(bytes, at + WINDOW / 8)) {
    const [match] = matchesIn(message.slice(Math.max(0, at - WINDOW / 4), at + WINDOW / 2), above);
    if (match && !found.has(match.entry)) found.set(match.entry, match);
  }
  return [...found.values()];
}

/** Matches a source's lines in turn. It also tries each with those before it, of which it may be the wrapped rest. */
export function createMatcher(): (line: Placed) => Match[] {
  /** The lines since the last that began afresh: as wrapped at spaces, and as wrapped anywhere. */
  let wrapped: string[] = [];
  const said = new Set<Entry>();

  return (line) => {
    const { message, shape, above } = line;
    const continues = shape === 'text' && !line.prefixed;
    const joined = continues ? wrapped.map((start, index) => `${start}${index ? '' : ' '}${message}`) : [];
    const silent = shape === 'frame' || shape === 'source' || REQUEST.test(message);
    if (!joined.length) said.clear();
    const fits = !silent && message.length >= 16 && message.length < LONGEST_WRAP;
    wrapped = fits ? (joined.length ? joined : [message, message]).map((text) => text.slice(-LONGEST_WRAP)) : [];
    if (silent) return [];
    if (message.length > WINDOW) return matchesInLong(line);

    const alone = matchesIn(message, above);
    const together = joined.flatMap((text) => matchesIn(text, above)).filter(({ entry }) => !said.has(entry));
    const [best] = [...alone, ...together].sort((a, b) => ENTRIES.indexOf(a.entry) - ENTRIES.indexOf(b.entry));
    for (const { entry } of [...alone, ...together]) said.add(entry);
    if (best) return [best];
    const failed = shape === 'exception' && !/^(KeyboardInterrupt|SystemExit|[\w.]*CancelledError)/.test(message);
    return failed ? [{ entry: OTHER_EXCEPTION, groups: {}, text: message }] : [];
  };
}
