// Finds the signature that a line has.
import { causeOf } from '../registry';
import { byPrecedence, clueFinder, entriesFor, OTHER_EXCEPTION, type Entry } from './catalogue';
import { cudaErrorsIn, type CudaCode } from './cuda-errors';
import { remembering } from './remembering';
import type { Groups } from './signature';
import type { Placed } from './tracebacks';

export interface Match {
  entry: Entry;
  groups: Groups;
  /** The line, or the part of a long one that matched. */
  text: string;
  /** The program met what the machine lacks, and says that it goes on without it. */
  survived?: boolean;
}

/** What a server's users wrote is not what happened to the server, and nor is the name of a test that passed. */
const REQUEST =
  /^\W*(Received request|Receive: obj=|Finish: obj=|Generated response|Request \S+ details|Prompt: )|"(GET|POST) \/|::\S+ PASSED/;
const GOES_ON =
  /\bfall(ing|s) back|(using|trying|with) fallback|gracefully|will be disabled|to silence this|retrying with|(?<!consider |try )(using|trying) .{1,60} instead|(continuing|proceeding) without|^NCCL INFO/i;
const STOPS = /^[\w.]*(Error|Exception):|NCCL WARN.*Cuda failure|\b(not|no) fall/;
/** Patterns see this much of a long line at a time, which also bounds what one can cost. */
const WINDOW = 1200;
const LONGEST_WRAP = 600;

function candidatesFor(text: string): Match[] {
  let codes: CudaCode[] | undefined;
  return entriesFor(text).flatMap((entry) => {
    const { cuda, matches, unless } = entry.signature;
    if (cuda && !(codes ??= cudaErrorsIn(text)).some((code) => cuda.includes(code))) return [];
    const found = matches?.exec(text);
    if (found === null || unless?.test(text)) return [];
    const match = { entry, groups: found?.groups ?? {}, text };
    const inLogs = entry.cause && causeOf(entry.cause).inLogs;
    if (!inLogs || !GOES_ON.test(text) || STOPS.test(text)) return [match];
    return inLogs === 'optional' ? [{ ...match, survived: true }] : [];
  });
}

const recentCandidates = remembering(candidatesFor);

function matchesIn(text: string, above: string[]): Match[] {
  let joined: string | undefined;
  // Joined a second time without breaks, for a frame that a terminal wrapped in mid-word.
  const context = () => (joined ??= `${above.join('\n')}\n${above.join('')}\n${text}`);
  return recentCandidates(text).filter(({ entry: { signature }, groups }) => {
    if (signature.role === 'doubt' && context().includes('File "')) return false;
    return signature.within?.test(context()) !== false && signature.when?.(groups, above) !== false;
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
    const fits = !silent && message.length >= 16 && message.length < LONGEST_WRAP && !/\w{3}[.!]$/.test(message);
    wrapped = fits ? (joined.length ? joined : [message, message]).map((text) => text.slice(-LONGEST_WRAP)) : [];
    if (silent) return [];
    if (message.length > WINDOW) return matchesInLong(line);

    const alone = matchesIn(message, above);
    const together = joined.flatMap((text) => matchesIn(text, above)).filter(({ entry }) => !said.has(entry));
    // Of two readings with one signature, a line that starts in mid-sentence takes that of the whole sentence.
    const readings = /^[a-z]/.test(message) ? [...together, ...alone] : [...alone, ...together];
    const [best] = readings.sort((a, b) => byPrecedence(a.entry, b.entry));
    for (const { entry } of readings) said.add(entry);
    if (best) return [best];
    const failed = shape === 'exception' && !/^(KeyboardInterrupt|SystemExit|[\w.]*CancelledError)/.test(message);
    return failed ? [{ entry: OTHER_EXCEPTION, groups: {}, text: message }] : [];
  };
}
