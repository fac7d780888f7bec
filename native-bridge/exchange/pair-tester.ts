import type { PairTest, Transport } from '../evidence/exchange';
import { TRANSPORTS } from '../evidence/transports';
import { findTempDir } from '../probes/system';
import { withStop } from '../workers/parent';
import { GpuProcess } from './gpu-process';
import { pairExport, type PairResult } from './pair-export';
import { sweepSocketFolders } from './socket-folder';

/** For the copy, which takes microseconds on a working link. */
const COPY_TIMEOUT_SECONDS = 3;
const OTHER_TIMEOUT_MS = 20_000;
/** Leaves room for the socket's folder and name. The host checks report a long TMPDIR, so it must not fail pairs. */
const LONGEST_TEMP_DIR = 70;

interface PairOptions {
  env: NodeJS.ProcessEnv;
  gpus: { index: number; uuid: string }[];
  timeoutSeconds?: number;
  signal?: AbortSignal;
  onProgress?(done: number, total: number, doing: string): void;
}

/** A rank has its GPU's number, so that its messages name the GPU. A lone GPU gets a second process. */
function processesOn({ env, gpus }: PairOptions, timeoutMs: number): GpuProcess[] {
  const places = gpus.map((gpu) => ({ gpu, rank: gpu.index }));
  if (places[0] && places.length === 1) places.push({ ...places[0], rank: places[0].rank + 1 });
  const worldSize = Math.max(...places.map(({ rank }) => rank)) + 1;
  return places.map(({ gpu, rank }) => new GpuProcess(gpu, rank, { env, worldSize, timeoutMs }));
}

/**
 * Tests every ordered pair of GPUs over every transport, with one process on each GPU. Pairs run one at a time, so
 * that each speed and each hang belongs to one pair. A process that hangs is replaced, and its pair is not tried over
 * the other transports: each try could hang the link again.
 */
export async function testPairs(options: PairOptions): Promise<PairTest[]> {
  const { env, gpus, timeoutSeconds = COPY_TIMEOUT_SECONDS, signal, onProgress } = options;
  const copyTimeoutMs = timeoutSeconds * 1000;
  const processes = processesOn(options, Math.max(copyTimeoutMs, OTHER_TIMEOUT_MS));
  const owners = processes.slice(0, gpus.length);
  const total = owners.length * (processes.length - 1) * TRANSPORTS.length;
  const usual = findTempDir(env);
  const tempDir = Buffer.byteLength(usual) > LONGEST_TEMP_DIR ? findTempDir({}) : usual;
  const results: PairTest[] = [];

  async function testOwner(owner: GpuProcess, transport: Transport): Promise<void> {
    const exported = pairExport(owner, transport, tempDir, copyTimeoutMs);
    for (const importer of processes.filter((each) => each !== owner)) {
      const [from, to] = [owner.gpu.index, importer.gpu.index];
      if (!signal?.aborted) onProgress?.(results.length, total, `GPU ${from} to GPU ${to} over ${transport}`);
      const hang = results.find((test) => test.from === from && test.to === to && test.outcome === 'hung');
      const result: PairResult =
        hang || signal?.aborted ? { outcome: 'untested', error: hang?.error } : await exported.testWith(importer);
      results.push({ from, to, transport, ...result });
    }
    await exported.release();
  }

  const closeAll = () => Promise.all(processes.map((each) => each.close()));
  sweepSocketFolders(tempDir);
  return withStop(signal, closeAll, async () => {
    onProgress?.(0, total, 'Starting one process on each GPU');
    await Promise.all(processes.map((each) => each.start()));
    for (const owner of owners) for (const transport of TRANSPORTS) await testOwner(owner, transport);
    return results.sort((a, b) => a.from - b.from || a.to - b.to);
  });
}
