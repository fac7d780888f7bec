import { fileChunks } from '../../../native-bridge/probes/logs/file';
import { readLog, type Chunks } from '../../../native-bridge/probes/logs/read';
import type { ExplainResult } from '../../api/logs';
import { createLogAnalyzer } from '../../diagnosis/logs/analyzer';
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
