import { fileChunks } from '../../../native-bridge/probes/logs/file';
import { readLog, type Chunks } from '../../../native-bridge/probes/logs/read';
import type { HandlersOf } from '../../api/call';
import type { ExplainResult, logCalls } from '../../api/logs';
import { createLogAnalyzer } from '../../diagnosis/logs/analyzer';
import type { EngineContext } from '../context';
import { followLogs, type Following } from './follow';
import { localEvidenceFor, withNames, type ExplainOptions, type LogInput } from './input';

function chunksOf(input: LogInput): Chunks {
  switch (input.kind) {
    case 'path':
      return fileChunks(input.path, input.pipes);
    case 'text':
      return [Buffer.from(input.text)];
    case 'bytes':
      return [Buffer.from(input.base64, 'base64')];
    case 'stream':
      return input.chunks;
  }
}

export async function explainLogs(inputs: LogInput[], options: ExplainOptions): Promise<ExplainResult> {
  const analyzer = createLogAnalyzer();
  const sources = withNames(inputs);
  for (const { name, input } of sources) {
    analyzer.end(name, await readLog(name, chunksOf(input), (chunk) => analyzer.push(chunk, name), options.signal));
  }
  return analyzer.result(await localEvidenceFor(sources, options));
}

export function logHandlers(context: EngineContext): HandlersOf<typeof logCalls> {
  const keep = async (result: ExplainResult) => (result.findings.length ? context.keep(result) : result);
  let followed: { following: Following; latest?: ExplainResult } | undefined;
  /** A followed log is kept once, as it last stood. */
  async function replace(next?: typeof followed): Promise<void> {
    const last = followed;
    followed = next;
    await last?.following.stop();
    if (last?.latest) await keep(last.latest);
  }
  context.closing.addEventListener('abort', () => void replace());

  return {
    'logs.explain': async ({ sources, here }) => keep(await explainLogs(sources, { env: context.env(), here })),
    async 'logs.follow'({ path, here }) {
      const next: NonNullable<typeof followed> = {
        following: followLogs([{ kind: 'path', path }], {
          env: context.env(),
          here,
          onResult: (result) => context.emit('logs.update', (next.latest = result)),
        }),
      };
      const [first] = await Promise.all([next.following.first, replace(next)]);
      next.latest ??= first;
      return first;
    },
    'logs.unfollow': () => replace().then(() => null),
  };
}
