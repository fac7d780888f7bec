// One log, from its bytes to its matched lines.
import { KEYWORDS } from './catalogue';
import type { Match } from './entry';
import type { ParsedLine } from './line';
import { createMatcher } from './matcher';
import { LineSplitter } from './splitter';
import { Tracebacks } from './tracebacks';
import { Unwrapper } from './unwrapper';

/** `wantsMore` says that the next line matters even if it has none of the words that are searched for. */
export function openSource(onLine: (line: ParsedLine, matches: Match[]) => void, wantsMore = () => false) {
  const tracebacks = new Tracebacks();
  const match = createMatcher();
  const unwrapper = new Unwrapper((line) => {
    const parsed = tracebacks.place(line);
    onLine(parsed, match(parsed));
  });
  const splitter = new LineSplitter(KEYWORDS, {
    line: (text, number, before) => unwrapper.push(text, number, before),
    wantsMore: () => tracebacks.unfinished || unwrapper.holding || wantsMore(),
  });
  return {
    splitter,
    end() {
      splitter.end();
      unwrapper.flush();
    },
  };
}
