import type { RankError, Transport } from '../evidence/exchange';
import { TRANSPORTS } from '../evidence/names';
import type { PairTest } from '../evidence/pair-tests';
import { readFileLimits } from '../probes/limits';
import { CHUNK_BYTES } from './memory/memory';
import { RankProcess, type RankEvent } from './rank-process';
import { share } from './share';
import { sweepSocketFolders, tempDirOf } from './socket-folder';

/** For the copy, which takes microseconds on a working link. */
const COPY_TIMEOUT_SECONDS = 3;
const OTHER_TIMEOUT_MS = 20_000;
/** Leaves room for the socket's folder and name. A long TMPDIR is the host checks' to find, not every pair's. */
const LONGEST_TEMP_DIR = 70;

export interface PairOptions {
  env: NodeJS.ProcessEnv;
  gpus: { index: number; uuid: string }[];
  transports?: readonly Transport[];
  timeoutSeconds?: number;
  signal?: AbortSignal;
  onProgress?(done: number, total: number, doing: string): void;
}

function outcomeOf({ kind, phase }: RankError): PairTest['outcome'] {
  if (kind === 'timeout') return 'hung';
  if (kind === 'exit' || kind === 'internal') return 'crashed';
  if (kind === 'data') return 'corrupt';
  if (phase === 'start') return 'untested';
  return phase === 'allocate' || phase === 'export' ? 'unexported' : 'refused';
}

/**
 * Tests every ordered pair of GPUs over every transport, with one process on each GPU, or two on a lone one. Pairs
 * take turns, so that a speed is one link's and a hang is one pair's. A process that hangs is replaced, and its pair
 * is not tried over the other transports: each try could wedge the link again.
 */
export async function testPairs(options: PairOptions): Promise<PairTest[]> {
  const { env, gpus, transports = TRANSPORTS, timeoutSeconds = COPY_TIMEOUT_SECONDS, signal, onProgress } = options;
  const seats = (gpus.length === 1 ? [...gpus, ...gpus] : gpus).map((gpu, rank) => ({ ...gpu, rank }));
  type Seat = (typeof seats)[number];
  const everyPair = seats.flatMap((owner) =>
    seats.filter((seat) => seat !== owner).map((seat) => [owner, seat] as const),
  );
  const pairs = gpus.length === 1 ? everyPair.slice(0, 1) : everyPair;
  const verifyTimeoutMs = timeoutSeconds * 1000;
  const timeoutMs = Math.max(verifyTimeoutMs, OTHER_TIMEOUT_MS);
  const tempDir = Buffer.byteLength(tempDirOf(env)) > LONGEST_TEMP_DIR ? tempDirOf({}) : tempDirOf(env);
  const limits = readFileLimits(process.pid);

  let events: RankEvent[] = [];
  const errors = () => events.flatMap((event) => (event.type === 'error' ? [event.error] : []));
  const processes = new Map<Seat, RankProcess>();
  const unstartable = new Map<Seat, RankError | undefined>();
  const stopAll = () => Promise.all([...processes.values()].map((process) => process.stop()));

  async function fill(seat: Seat): Promise<void> {
    if (processes.get(seat)?.usable || unstartable.has(seat)) return;
    await processes.get(seat)?.stop();
    if (signal?.aborted) return;
    const { rank, uuid: gpuUuid } = seat;
    const process = new RankProcess(rank, gpuUuid, env, (event) => events.push(event));
    processes.set(seat, process);
    const input = { rank, worldSize: seats.length, gpuUuid, limits, timeoutMs, tryFabric: false };
    if (await process.ask('start', input, timeoutMs)) return;
    unstartable.set(seat, errors().filter((error) => error.rank === rank)[0]);
  }

  async function test(owner: Seat, importer: Seat, transport: Transport): Promise<Partial<PairTest>> {
    await Promise.all([fill(owner), fill(importer)]);
    const [exporting, importing] = [processes.get(owner), processes.get(importer)];
    const broken = [owner, importer].find((seat) => unstartable.has(seat));
    const startError = broken && unstartable.get(broken);
    if (startError) return { outcome: outcomeOf(startError), error: startError };
    if (!exporting || !importing || signal?.aborted) return {};

    events = [];
    const members = [
      { process: exporting, handles: 1 },
      { process: importing, handles: 0 },
    ];
    const sharing = { members, transport, sizeBytes: CHUNK_BYTES, tempDir, timeoutMs, verifyTimeoutMs, measure: true };
    const { verify } = await share(sharing);
    const own = errors().filter(({ rank }) => rank === owner.rank || rank === importer.rank);
    const error = own.find(({ kind }) => kind === 'exit') ?? own[0];
    if (error) {
      // A fault during a copy can poison the context, which would then fail every later pair.
      if (error.phase === 'verify' && error.kind === 'call' && error.call !== 'cuMemSetAccess') await importing.stop();
      return { outcome: outcomeOf(error), error };
    }
    const verified = events.some((event) => event.type === 'pair' && event.pair.state === 'verified');
    return verified ? { outcome: 'verified', bytesPerSecond: verify?.[1]?.owners[0]?.bytesPerSecond } : {};
  }

  const results: PairTest[] = [];
  const total = pairs.length * transports.length;
  const cancel = () => void stopAll();
  sweepSocketFolders(tempDir);
  signal?.addEventListener('abort', cancel);
  try {
    onProgress?.(0, total, 'Starting one process on each GPU');
    await Promise.all(seats.map(fill));
    for (const [owner, importer] of pairs) {
      let hang: RankError | undefined;
      for (const transport of transports) {
        onProgress?.(results.length, total, `GPU ${owner.index} to GPU ${importer.index} over ${transport}`);
        const found: Partial<PairTest> = hang ? { error: hang } : await test(owner, importer, transport);
        if (found.outcome === 'hung') hang = found.error;
        results.push({ from: owner.index, to: importer.index, transport, outcome: 'untested', ...found });
      }
    }
    return results;
  } finally {
    signal?.removeEventListener('abort', cancel);
    await stopAll();
  }
}
