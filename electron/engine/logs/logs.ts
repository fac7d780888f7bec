// Explains logs from any source, with this machine's evidence if that is asked for.
import { realpath } from 'node:fs/promises';
import { removeSecrets } from '../../../native-bridge/evidence/secrets/remove';
import { fileChunks } from '../../../native-bridge/probes/logs/file';
import { readLog, type Chunks } from '../../../native-bridge/probes/logs/read';
import { requireLinux } from '../../../native-bridge/probes/system';
import type { ExplainResult, LogSource } from '../../api/logs';
import { createLogAnalyzer } from '../../diagnosis/logs/analyzer';
import type { LocalEvidence } from '../../diagnosis/logs/local-evidence';

export type FollowedInput =
  // Only the command line sets `pipes`: a server must not wait for one.
  { kind: 'path'; path: string; pipes?: boolean } | { kind: 'stream'; name: string; chunks: Chunks };
type LogInput = Exclude<LogSource, { kind: 'path' }> | FollowedInput;

interface NamedInput<Input = LogInput> {
  name: string;
  input: Input;
}

export interface ExplainOptions {
  env: NodeJS.ProcessEnv;
  /** Adds this host's evidence. */
  here: boolean;
  signal?: AbortSignal;
}

/** A log as the command line names it: `-` is standard input. */
export const inputNamed = (path: string): FollowedInput =>
  path === '-' ? { kind: 'stream', name: 'stdin', chunks: process.stdin } : { kind: 'path', path, pipes: true };

/** Two dropped files may have one name, and must still be read apart. */
export function withNames<Input extends LogInput>(inputs: Input[]): NamedInput<Input>[] {
  const taken = new Set<string>();
  return inputs.map((input) => {
    const given = removeSecrets(input.kind === 'path' ? input.path : input.name);
    let name = given;
    for (let copy = 2; taken.has(name); copy++) name = `${given} (${copy})`;
    taken.add(name);
    return { name, input };
  });
}

/** The ranks' log files are given the names that the operator used for them, so that the two can be matched. */
export async function localEvidenceFor(
  sources: NamedInput[],
  { env, here }: ExplainOptions,
): Promise<LocalEvidence | undefined> {
  if (!here) return undefined;
  requireLinux();
  const { readLocalEvidence } = await import('./local-evidence');
  const found = await readLocalEvidence(env);
  const names = new Map<string, string>();
  for (const { name, input } of sources) {
    if (input.kind === 'path') names.set(await realpath(input.path).catch(() => input.path), name);
  }
  const jobs = found.jobs.map((job) => ({
    ...job,
    ranks: job.ranks.map((rank) => ({ ...rank, logFiles: rank.logFiles.map((file) => names.get(file) ?? file) })),
  }));
  return { ...found, jobs };
}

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
