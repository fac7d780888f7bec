import type { Exchange, Fault, Transport } from '../evidence/exchange';
import { WorkerFailure } from '../evidence/refusal';
import { withStop } from '../workers/parent';
import { checkGpuFit, checkHostFit, roundUp } from './fit';
import { type RankEvent, RankProcess } from './rank-process';
import { createRecord } from './record';
import { share } from './share';
import { sweepSocketFolders } from './socket-folder';
import type { Answers } from './steps';

/** An exchange with every choice made, except for transport `auto`, which the ranks decide. */
export interface Plan extends Pick<Exchange, 'handles' | 'memory' | 'limits' | 'tempDir' | 'reasons' | 'workstation'> {
  /** Ranks on one GPU share one `gpu` object. */
  ranks: { gpu?: { index: number; uuid: string } }[];
  /** Before rounding up to the memory's granularity. */
  sizeBytes: number;
  transport: Transport | 'auto';
  fault?: Fault;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
}

interface RunOptions {
  signal?: AbortSignal;
  /** Called after every event, with a function that copies the exchange so far. Call that only when needed. */
  onChange?(snapshot: () => Exchange): void;
}

/** sglang's rule for `auto`. */
function agree(started: Answers['start'][]): { transport: Transport; reason: string } {
  const unable = started.findIndex(({ fabric }) => !fabric?.exported);
  if (unable < 0) return { transport: 'fabric', reason: 'FABRIC handles, since every rank exported one.' };
  const why = started[unable]?.fabric?.reason;
  return { transport: 'posix-fd', reason: `POSIX fds, since rank ${unable} could not export FABRIC (${why}).` };
}

/** Checked again with what the ranks see, now that their contexts use memory too. */
function checkFit({ ranks, handles }: Plan, sizeBytes: number, started: Answers['start'][]): void {
  ranks.forEach(({ gpu }, rank) => {
    const sharers = ranks.filter((other) => other.gpu === gpu).length;
    const freeBytes = started[rank]?.freeBytes;
    if (gpu && freeBytes !== undefined) checkGpuFit({ ranks: sharers, handles, sizeBytes }, gpu.index, freeBytes);
  });
  if (!ranks[0]?.gpu) checkHostFit({ ranks: ranks.length, handles, sizeBytes });
}

/**
 * Runs one exchange between new rank processes. Whatever happens, none of them is left when it returns.
 * Throws a WorkerFailure if one of them cannot run.
 */
export async function runExchange(plan: Plan, { signal, onChange }: RunOptions = {}): Promise<Exchange> {
  const { handles, sizeBytes, memory, limits, tempDir, workstation, timeoutMs, fault } = plan;
  const record = createRecord({
    transport: plan.transport === 'auto' ? 'posix-fd' : plan.transport,
    memory,
    reasons: [...plan.reasons],
    handles,
    sizeBytes,
    limits,
    tempDir,
    workstation,
    ranks: plan.ranks.map(({ gpu }, rank) => ({ rank, pid: 0, gpu: gpu?.index, phases: [], inFlightRetries: 0 })),
  });
  const { facts } = record;
  const running = () => record.snapshot('running');
  let ownFailure: string | undefined;
  const observe = (event: RankEvent) => {
    if (event.type === 'error' && event.error.kind === 'worker') {
      ownFailure ??= event.error.message;
      return void stopAll();
    }
    record.add(event);
    onChange?.(running);
  };
  const processes: RankProcess[] = [];
  const stopAll = () => Promise.all(processes.map((process) => process.stop()));
  async function run(): Promise<void> {
    const starting: Promise<Answers['start'] | undefined>[] = [];
    for (const own of facts.ranks) {
      if (signal?.aborted || ownFailure) return;
      const { rank } = own;
      const gpuUuid = plan.ranks[rank]?.gpu?.uuid;
      const process = new RankProcess(rank, gpuUuid, plan.env, observe, { ranks: facts.ranks.length, handles });
      processes.push(process);
      own.pid = process.pid;
      const input = { rank, worldSize: facts.ranks.length, gpuUuid, limits, timeoutMs };
      const extras = { tryFabric: plan.transport === 'auto', fault: fault?.rank === rank ? fault.name : undefined };
      starting.push(process.ask('start', { ...input, ...extras }, timeoutMs));
      // Starting a process blocks, so let the window's calls and a cancel run between two starts.
      await new Promise(setImmediate);
    }
    const started = (await Promise.all(starting)).filter((answer) => answer !== undefined);
    if (started.length < facts.ranks.length) return;

    facts.sizeBytes = roundUp(sizeBytes, Math.max(...started.map(({ granularity }) => granularity)));
    checkFit(plan, facts.sizeBytes, started);
    for (const own of facts.ranks) own.fabric = started[own.rank]?.fabric;
    if (plan.transport === 'auto') {
      const { transport, reason } = agree(started);
      facts.transport = transport;
      facts.reasons.push(reason);
    }
    await share(processes, facts, timeoutMs);
  }

  sweepSocketFolders(tempDir);
  return withStop(signal, stopAll, async () => {
    await run();
    if (ownFailure) throw new WorkerFailure(ownFailure, workstation);
    return record.snapshot(signal?.aborted ? 'cancelled' : undefined);
  });
}
