// One log, from its bytes to its matched lines.
import { clueFinder } from './catalogue';
import { createMatcher, type Match } from './matcher';
import { LineSplitter } from './splitter';
import { Tracebacks, type Placed } from './tracebacks';
import { Unwrapper } from './unwrapper';

export interface Source {
  splitter: LineSplitter;
  end(): void;
}

export function openSource(onLine: (line: Placed, matches: Match[]) => void): Source {
  const tracebacks = new Tracebacks();
  const match = createMatcher();
  const unwrapper = new Unwrapper((line) => {
    const placed = tracebacks.place(line);
    onLine(placed, match(placed));
  });
  const splitter = new LineSplitter(clueFinder(), {
    line: (text, number) => unwrapper.push(text, number),
    wantsMore: () => tracebacks.unfinished || unwrapper.holding,
  });
  return {
    splitter,
    end() {
      splitter.end();
      unwrapper.flush();
    },
  };
}
