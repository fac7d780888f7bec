import { setTimeout as sleep } from 'node:timers/promises';
import { readLog } from '../../../native-bridge/probes/logs/read';
import type { ExplainResult } from '../../api/logs';
import { createLogAnalyzer } from '../../diagnosis/logs/analyzer';
import type { LocalEvidence } from '../../diagnosis/logs/local-evidence';
import { followFile } from '../../monitor/follow-file';
import { localEvidenceFor, withNames, type ExplainOptions, type LogInput } from './input';

interface FollowOptions extends ExplainOptions {
  /** Each later result. */
  onResult(result: ExplainResult): void;
  tickMs?: number;
}

export interface Following {
  /** What the logs hold now. Rejects, and stops following, if one cannot be read. */
  first: Promise<ExplainResult>;
  /** Settles when it has been stopped, or when every source was a stream and has ended. */
  done: Promise<void>;
  stop(): Promise<void>;
}

/** Every start pauses where a hang would; only a longer silence is worth a word. */
const TICKS_BEFORE_HANG = 40;
/** A last line that has waited this long for its newline is read without it. */
const TICKS_BEFORE_FLUSH = 4;

export function followLogs(
  inputs: Extract<LogInput, { kind: 'path' | 'stream' }>[],
  options: FollowOptions,
): Following {
  const { onResult, tickMs = 250 } = options;
  const analyzer = createLogAnalyzer();
  const sources = withNames(inputs);
  const stopping = new AbortController();
  let quietTicks = 0;
  let unpublished = false;
  let unfinished = sources.length;
  let failure: unknown;

  const feed = (name: string) => (chunk: Uint8Array) => {
    analyzer.push(chunk, name);
    quietTicks = 0;
    unpublished = true;
  };
  const followers = sources.flatMap(({ name, input }) => {
    if (input.kind === 'path') {
      return followFile(input.path, { onChunk: feed(name), onRestart: () => analyzer.end(name), intervalMs: tickMs });
    }
    if (input.kind === 'stream') {
      readLog(name, input.chunks, feed(name))
        .then((caveat) => analyzer.end(name, caveat))
        .catch((error: unknown) => (failure = error))
        .finally(() => unfinished--);
    }
    return [];
  });

  // The machine is read again only when a line that matters has come.
  let known: { revision: number; here?: LocalEvidence } | undefined;
  async function judge(paused = false): Promise<ExplainResult> {
    const revision = analyzer.revision();
    if (known?.revision !== revision) known = { revision, here: await localEvidenceFor(sources, options) };
    unpublished = false;
    return analyzer.result(known.here, paused);
  }

  async function start(): Promise<ExplainResult> {
    for (const { name } of sources) analyzer.push('', name);
    await Promise.all(followers.map((follower) => follower.poll()));
    analyzer.flush();
    return judge();
  }

  async function keepUp(): Promise<void> {
    const { signal } = stopping;
    while (unfinished > 0 && !failure) {
      await sleep(tickMs, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      quietTicks++;
      if (quietTicks === TICKS_BEFORE_FLUSH) analyzer.flush();
      if (!unpublished && quietTicks !== TICKS_BEFORE_FLUSH && quietTicks !== TICKS_BEFORE_HANG) continue;
      const result = await judge(quietTicks < TICKS_BEFORE_HANG);
      if (!signal.aborted) onResult(result);
    }
    if (failure) throw failure;
    onResult(await judge());
  }

  const first = start();
  const done = first.then(keepUp).finally(() => Promise.all(followers.map((follower) => follower.stop())));
  const settled = done.catch(() => {});
  return {
    first,
    done,
    stop() {
      stopping.abort();
      for (const follower of followers) void follower.stop();
      return settled;
    },
  };
}
