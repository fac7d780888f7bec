import type { PairTest, RankError, Transport } from '../evidence/exchange';
import type { GpuProcess } from './gpu-process';
import { CHUNK_BYTES } from './memory/memory';
import { socketFolderFor } from './socket-folder';
import type { Steps } from './steps';

export type PairResult = Pick<PairTest, 'outcome' | 'error' | 'bytesPerSecond'>;
type Plan = Omit<Steps['allocate'], 'handles'>;

function outcomeOf({ kind, phase, code }: RankError): PairTest['outcome'] {
  if (kind === 'worker' || (kind === 'exit' && code === 'EMFILE')) return 'untested';
  if (kind === 'timeout') return 'hung';
  if (kind === 'exit' || kind === 'internal') return 'crashed';
  if (kind === 'data') return 'corrupt';
  // A GPU whose memory is full could not be tested, which is not a failure of its links.
  if (phase === 'start' || code === 'CUDA_ERROR_OUT_OF_MEMORY') return 'untested';
  return phase === 'allocate' || phase === 'export' ? 'unexported' : 'refused';
}

/** An exit or a timeout comes first, since it causes the other side's error. With no error, the run was cancelled. */
function failureOf(errors: RankError[]): PairResult {
  const error =
    errors.find(({ kind }) => kind === 'worker') ??
    errors.find(({ kind, peer }) => kind === 'exit' || (kind === 'timeout' && peer === undefined)) ??
    errors[0];
  return { outcome: error ? outcomeOf(error) : 'untested', error };
}

/** One allocation of one GPU, exported once over one transport, for the other GPUs to import in turn. */
export function pairExport(owner: GpuProcess, transport: Transport, tempDir: string, copyTimeoutMs: number) {
  /** With no tokens, the owner could not export. */
  let exported: { plan: Plan; tokens?: string[] } | undefined;
  let folder: ReturnType<typeof socketFolderFor>;

  async function testWith(importer: GpuProcess): Promise<PairResult> {
    const [{ plan, tokens }] = await Promise.all([exported ?? exportOnce(), importer.start()]);
    if (!tokens) return failureOf(owner.errors);

    const result = (await importInto(importer, plan, tokens)) ?? failureOf([...importer.errors, ...owner.errors]);
    const { outcome, error } = result;
    // A fault during a copy can poison the context, which would then fail every later pair.
    const poisoned = error?.phase === 'verify' && error.kind === 'call' && error.call !== 'cuMemSetAccess';
    await (poisoned ? importer.stop() : importer.release());
    // A broken link may have corrupted the bytes, which would make the next importer fail too.
    if (poisoned || owner.errors.length || (outcome !== 'verified' && outcome !== 'refused')) await release();
    return result;
  }

  async function release(): Promise<void> {
    if (exported) await owner.release();
    folder?.remove();
    exported = folder = undefined;
  }

  async function exportOnce() {
    const plan = { transport, sizeBytes: CHUNK_BYTES, seed: Math.floor(Math.random() * 2 ** 32) };
    folder = socketFolderFor(transport, tempDir);
    await owner.start();
    const answer = (await owner.ask('allocate', { ...plan, handles: 1 })) && (await owner.ask('export', {}));
    return (exported = { plan, tokens: answer && (await listen(owner)) ? answer.tokens : undefined });
  }

  async function listen(process: GpuProcess): Promise<boolean> {
    return !folder || Boolean(await process.ask('listen', { path: folder.pathOf(process.rank) }));
  }

  /** Undefined as soon as a step fails. */
  async function importInto(importer: GpuProcess, plan: Plan, tokens: string[]): Promise<PairResult | undefined> {
    if (!(await importer.ask('allocate', { ...plan, handles: 0 })) || !(await listen(importer))) return undefined;
    const paths = folder && { [owner.rank]: folder.pathOf(owner.rank), [importer.rank]: folder.pathOf(importer.rank) };
    const exchanged = await Promise.all([
      owner.ask('exchange', { peers: [importer.asPeer(0)], paths }),
      importer.ask('exchange', { peers: [owner.asPeer(1)], paths }),
    ]);
    if (!exchanged.every((answer) => answer?.complete)) return undefined;

    await importer.ask('import', { tokens: { [owner.rank]: tokens } });
    const [read] = (await importer.ask('verify', { measure: true }, copyTimeoutMs))?.owners ?? [];
    const confirmed = read && (await owner.ask('confirm', { importers: [importer.rank] })) && !owner.errors.length;
    return confirmed ? { outcome: 'verified', bytesPerSecond: read.bytesPerSecond } : undefined;
  }

  return { testWith, release };
}
