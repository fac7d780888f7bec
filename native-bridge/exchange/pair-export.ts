import type { PairTest, RankError, Transport } from '../evidence/exchange';
import type { GpuProcess } from './gpu-process';
import { CHUNK_BYTES } from './memory/memory';
import { type SocketFolder, socketFolderFor } from './socket-folder';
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
export class PairExport {
  /** With no tokens, the owner could not export. */
  private exported: { plan: Plan; tokens?: string[] } | undefined;
  private folder: SocketFolder | undefined;

  constructor(
    private readonly owner: GpuProcess,
    private readonly setting: { transport: Transport; copyTimeoutMs: number; tempDir: string },
  ) {}

  async testWith(importer: GpuProcess): Promise<PairResult> {
    const { owner } = this;
    const [{ plan, tokens }] = await Promise.all([this.exported ?? this.export(), importer.start()]);
    if (!tokens) return failureOf(owner.errors);

    const result = (await this.import(importer, plan, tokens)) ?? failureOf([...importer.errors, ...owner.errors]);
    const { outcome, error } = result;
    // A fault during a copy can poison the context, which would then fail every later pair.
    const poisoned = error?.phase === 'verify' && error.kind === 'call' && error.call !== 'cuMemSetAccess';
    await (poisoned ? importer.stop() : importer.release());
    // A broken link may have corrupted the bytes, which would make the next importer fail too.
    if (poisoned || owner.errors.length || (outcome !== 'verified' && outcome !== 'refused')) await this.release();
    return result;
  }

  async release(): Promise<void> {
    if (this.exported) await this.owner.release();
    this.folder?.remove();
    this.exported = this.folder = undefined;
  }

  private async export() {
    const { owner } = this;
    const { transport, tempDir } = this.setting;
    const plan = { transport, sizeBytes: CHUNK_BYTES, seed: Math.floor(Math.random() * 2 ** 32) };
    this.folder = socketFolderFor(transport, tempDir);
    await owner.start();
    const exported = (await owner.ask('allocate', { ...plan, handles: 1 })) && (await owner.ask('export', {}));
    return (this.exported = { plan, tokens: exported && (await this.listen(owner)) ? exported.tokens : undefined });
  }

  private async listen(process: GpuProcess): Promise<boolean> {
    return !this.folder || Boolean(await process.ask('listen', { path: this.folder.pathOf(process.rank) }));
  }

  /** Undefined as soon as a step fails. */
  private async import(importer: GpuProcess, plan: Plan, tokens: string[]): Promise<PairResult | undefined> {
    const { owner, folder } = this;
    if (!(await importer.ask('allocate', { ...plan, handles: 0 })) || !(await this.listen(importer))) return undefined;
    const paths = folder && Object.fromEntries([owner, importer].map(({ rank }) => [rank, folder.pathOf(rank)]));
    const exchanged = await Promise.all([
      owner.ask('exchange', { peers: [importer.asPeer(0)], paths }),
      importer.ask('exchange', { peers: [owner.asPeer(1)], paths }),
    ]);
    if (!exchanged.every((answer) => answer?.complete)) return undefined;

    await importer.ask('import', { tokens: { [owner.rank]: tokens } });
    const [read] = (await importer.ask('verify', { measure: true }, this.setting.copyTimeoutMs))?.owners ?? [];
    const confirmed = read && (await owner.ask('confirm', { importers: [importer.rank] })) && !owner.errors.length;
    return confirmed ? { outcome: 'verified', bytesPerSecond: read.bytesPerSecond } : undefined;
  }
}
