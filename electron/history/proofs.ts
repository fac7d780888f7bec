// What kept runs prove about the GPUs that are here now.
import type { GpuSnapshot } from '../../native-bridge/evidence/gpus';
import type { Hardware } from '../api/exchange';
import type { Run } from '../api/history';
import type { Proof } from '../api/status';
import { pairsOfDoctor, pairsOfExchange, type PairResult } from './outcomes';

/** Where a run took place. */
export interface Conditions extends Hardware {
  bootId?: string;
  /** The emulated workstation, if it was one. */
  workstation?: string;
}

/** All that proofs need of a run. */
export interface KeptTest {
  at: number;
  conditions: Conditions;
  pairs: PairResult[];
}

export const hardwareOf = ({ driver, gpus }: GpuSnapshot): Hardware => ({
  driverVersion: driver.version,
  gpus: gpus.map(({ index, uuid, busId }) => ({ index, uuid, busId })),
});

export function conditionsOf(snapshot: GpuSnapshot, bootId?: string): Conditions {
  return { ...hardwareOf(snapshot), bootId, workstation: snapshot.workstation };
}

export function keptTestOf(run: Run, bootId?: string): KeptTest | undefined {
  if (run.kind === 'doctor') return { at: run.at, conditions: conditionsOf(run, bootId), pairs: pairsOfDoctor(run) };
  if (run.kind !== 'exchange' || !run.hardware) return undefined;
  const conditions = { ...run.hardware, bootId, workstation: run.exchange?.workstation };
  return { at: run.at, conditions, pairs: pairsOfExchange(run) };
}

const slots = ({ gpus }: Hardware) => String(gpus.map(({ uuid, busId }) => `${uuid}@${busId}`).sort());

/** What has changed that makes an earlier test result stale, or undefined if nothing has. */
export function changeSince(then: Conditions, now: Conditions): string | undefined {
  if (slots(then) !== slots(now)) return 'the GPUs or their slots have changed';
  if (then.driverVersion !== now.driverVersion) {
    return `the driver has changed from ${then.driverVersion ?? 'unknown'} to ${now.driverVersion ?? 'unknown'}`;
  }
  return then.bootId === now.bootId ? undefined : 'the host has restarted';
}

/** The latest result of each pair and transport, under today's indices: a GPU is known by its UUID. */
export function proofsFrom(newestFirst: KeptTest[], now: Conditions): Proof[] {
  const indexOf = new Map(now.gpus.map(({ uuid, index }) => [uuid, index]));
  const latest = new Map<string, Proof>();
  for (const { at, conditions, pairs } of newestFirst) {
    if (conditions.workstation !== now.workstation) continue;
    const stale = changeSince(conditions, now);
    const today = new Map(conditions.gpus.map(({ index, uuid }) => [index, indexOf.get(uuid)]));
    for (const pair of pairs) {
      const [from, to] = [today.get(pair.from), today.get(pair.to)];
      const key = `${from} ${to} ${pair.transport}`;
      if (from === undefined || to === undefined || latest.has(key)) continue;
      latest.set(key, { ...pair, from, to, at, ...(stale && { stale }) });
    }
  }
  return [...latest.values()];
}
