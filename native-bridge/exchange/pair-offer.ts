import type { PairTest, RankError, Transport } from '../evidence/exchange';
import { CHUNK_BYTES } from './memory/memory';
import type { Seat } from './pair-seat';
import { createSocketFolder, type SocketFolder } from './socket-folder';
import type { Steps } from './steps';

export type Proved = Pick<PairTest, 'outcome' | 'error' | 'bytesPerSecond'>;
type Plan = Omit<Steps['allocate'], 'handles'>;

function outcomeOf({ kind, phase, code }: RankError): PairTest['outcome'] {
  if (kind === 'worker' || (kind === 'exit' && code === 'EMFILE')) return 'untested';
  if (kind === 'timeout') return 'hung';
  if (kind === 'exit' || kind === 'internal') return 'crashed';
  if (kind === 'data') return 'corrupt';
  // A GPU that a job has filled says nothing of its links.
  if (phase === 'start' || code === 'CUDA_ERROR_OUT_OF_MEMORY') return 'untested';
  return phase === 'allocate' || phase === 'export' ? 'unexported' : 'refused';
}

/** A death or a silence explains what the other side then said. With no error at all, the run was cancelled. */
function failureOf(errors: RankError[]): Proved {
  const error =
    errors.find(({ kind }) => kind === 'worker') ??
    errors.find(({ kind, peer }) => kind === 'exit' || (kind === 'timeout' && peer === undefined)) ??
    errors[0];
  return { outcome: error ? outcomeOf(error) : 'untested', error };
}

/** One allocation of one GPU, exported once over one transport, for the other GPUs to import in turn. */
export class Offer {
  /** With no tokens, the owner could not export. */
  private standing: { plan: Plan; tokens?: string[] } | undefined;
  private folder: SocketFolder | undefined;

  constructor(
    private readonly owner: Seat,
    private readonly terms: { transport: Transport; copyTimeoutMs: number; tempDir: string },
  ) {}

  async proveWith(importer: Seat): Promise<Proved> {
    const { owner } = this;
    const [{ plan, tokens }] = await Promise.all([this.standing ?? this.make(), importer.fill()]);
    if (!tokens) return failureOf(owner.errors);

    const proved = (await this.take(importer, plan, tokens)) ?? failureOf([...importer.errors, ...owner.errors]);
    const { outcome, error } = proved;
    // A fault during a copy can poison the context, which would then fail every later pair.
    const poisoned = error?.phase === 'verify' && error.kind === 'call' && error.call !== 'cuMemSetAccess';
    await (poisoned ? importer.vacate() : importer.release());
    // A broken link may have spoilt the bytes, for which the next importer would be blamed.
    if (poisoned || owner.errors.length || (outcome !== 'verified' && outcome !== 'refused')) await this.withdraw();
    return proved;
  }

  async withdraw(): Promise<void> {
    if (this.standing) await this.owner.release();
    this.folder?.remove();
    this.standing = this.folder = undefined;
  }

  private async make() {
    const { owner } = this;
    const { transport, tempDir } = this.terms;
    const plan = { transport, sizeBytes: CHUNK_BYTES, seed: Math.floor(Math.random() * 2 ** 32) };
    if (transport === 'posix-fd') this.folder = createSocketFolder(tempDir);
    await owner.fill();
    const exported = (await owner.ask('allocate', { ...plan, handles: 1 })) && (await owner.ask('export', {}));
    return (this.standing = { plan, tokens: exported && (await this.listen(owner)) ? exported.tokens : undefined });
  }

  private async listen(seat: Seat): Promise<boolean> {
    return !this.folder || Boolean(await seat.ask('listen', { path: this.folder.pathOf(seat.rank) }));
  }

  /** Undefined as soon as a step fails. */
  private async take(importer: Seat, plan: Plan, tokens: string[]): Promise<Proved | undefined> {
    const { owner, folder } = this;
    if (!(await importer.ask('allocate', { ...plan, handles: 0 })) || !(await this.listen(importer))) return undefined;
    const paths = folder && Object.fromEntries([owner, importer].map(({ rank }) => [rank, folder.pathOf(rank)]));
    const exchanged = await Promise.all([
      owner.ask('exchange', { peers: [importer.asPeer(0)], paths }),
      importer.ask('exchange', { peers: [owner.asPeer(1)], paths }),
    ]);
    if (!exchanged.every((answer) => answer?.complete)) return undefined;

    await importer.ask('import', { tokens: { [owner.rank]: tokens } });
    const [read] = (await importer.ask('verify', { measure: true }, this.terms.copyTimeoutMs))?.owners ?? [];
    const confirmed = read && (await owner.ask('confirm', { importers: [importer.rank] })) && !owner.errors.length;
    return confirmed ? { outcome: 'verified', bytesPerSecond: read.bytesPerSecond } : undefined;
  }
}
