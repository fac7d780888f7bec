import type { ExplainResult, LogEvent } from '../../api/logs';
import type { Situation, Suspicion } from '../suspicion';
import { readEnding } from './ending';
import type { Here } from './here';
import { ranksOf, Sightings } from './sightings';
import { openSource, type Source } from './source';
import { suspect } from './suspect';
import type { Placed } from './tracebacks';
import { judgeLog } from './verdict';
import { weigh, type Weighed } from './weigh';

export interface LogAnalyzer {
  /** UTF-8, in chunks of any size. The chunk is not kept. */
  push(chunk: Uint8Array | string, source: string): void;
  /** Reads an unfinished last line; more may follow, as after a rotation. `caveat` says why the source is not whole. */
  end(source: string, caveat?: string): void;
  /** Reads every unfinished last line, without ending its source. */
  flush(): void;
  /** Changes whenever a line that matters has come. */
  revision(): number;
  /** Root cause first. A log that merely stops gives none: it may only have paused. */
  suspicions(here?: Here): Suspicion[];
  events(here?: Here): LogEvent[];
  /** The verdict on the logs as they stand, silent hangs included. */
  result(here?: Here): ExplainResult;
}

interface Log extends Source {
  ended: boolean;
  caveat?: string;
  /** What came before its last rotation. */
  earlier: { bytes: number; lines: number };
}

const totalsOf = ({ earlier, splitter }: Log) => ({
  bytes: earlier.bytes + splitter.bytes,
  lines: earlier.lines + splitter.lines,
});

const eventOf = ({ first: { source, line, time }, text, count, writers, role, cause }: Weighed): LogEvent => ({
  source,
  line,
  text,
  count,
  ranks: ranksOf(writers),
  time,
  role,
  cause,
});

export function createLogAnalyzer(): LogAnalyzer {
  const logs = new Map<string, Log>();
  const sightings = new Sightings();
  const situation: Situation = {};
  let revision = 0;

  function learnFramework({ origin, message }: Placed): void {
    // sglang's logs can mention vLLM, on whose code it once built; vLLM's do not mention sglang.
    if (situation.framework === 'sglang') return;
    if (origin.framework === 'sglang' || message.includes('sglang')) situation.framework = 'sglang';
    else if (/vllm|EngineCore/i.test(message) || origin.framework) situation.framework = 'vllm';
  }

  function open(name: string): Log {
    const known = logs.get(name);
    if (known && !known.ended) return known;
    let lastTime: string | undefined;
    const source = openSource((line, matches) => {
      lastTime = line.origin.time ?? lastTime;
      learnFramework(line);
      for (const match of matches) sightings.add(match, line, name, lastTime);
      revision += matches.length;
    });
    const log = { ...source, ended: false, earlier: known ? totalsOf(known) : { bytes: 0, lines: 0 } };
    logs.set(name, log);
    return log;
  }

  return {
    push: (chunk, source) => open(source).splitter.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk),
    end(source, caveat) {
      const log = logs.get(source) ?? open(source);
      log.end();
      Object.assign(log, { ended: true, caveat });
    },
    flush: () => logs.forEach((log) => log.end()),
    revision: () => revision,
    suspicions: (here) => suspect(weigh(sightings.all, here), situation, here),
    events: (here) => weigh(sightings.all, here).map(eventOf),
    result(here) {
      const sources = [...logs].map(([name, log]) => ({ name, ...totalsOf(log) }));
      const { result, weighed } = judgeLog(
        {
          sightings: sightings.all,
          endings: [...logs].map(([name, { splitter }]) => readEnding(splitter, name)),
          situation,
          lines: sources.reduce((sum, { lines }) => sum + lines, 0),
          caveats: [...logs.values()].flatMap(({ caveat }) => caveat ?? []),
        },
        here,
      );
      return { ...result, kind: 'explain', sources, events: weighed.map(eventOf) };
    },
  };
}
