// What kept runs prove about the GPUs that are here now.
import type { GpuSnapshot } from '../../native-bridge/evidence/gpus';
import type { PairTest } from '../../native-bridge/evidence/pair-tests';
import type { DoctorResult } from '../api/doctor';
import type { ExchangeResult } from '../api/exchange';
import type { Hardware } from '../api/hardware';
import type { Run } from '../api/history';
import type { Proof } from '../api/status';

/** Where a run took place. */
export interface Conditions extends Hardware {
  bootId?: string;
  /** The emulated workstation, if it was one. */
  workstation?: string;
}

type Outcome = Pick<Proof, 'from' | 'to' | 'transport' | 'state'>;

/** All that proofs need of a run. */
export interface Trial {
  at: number;
  conditions: Conditions;
  outcomes: Outcome[];
}

export const conditionsOf = ({ driver, gpus, workstation }: GpuSnapshot, bootId?: string): Conditions => ({
  bootId,
  workstation,
  driverVersion: driver.version,
  gpus: gpus.map(({ index, uuid, busId }) => ({ index, uuid, busId })),
});

/** A test that was broken on purpose: its failure says nothing about the host. */
export const isStaged = ({ request }: ExchangeResult): boolean =>
  request.fault !== undefined || request.nofile !== undefined;

const STATE_AFTER: Record<PairTest['outcome'], Proof['state'] | undefined> = {
  verified: 'verified',
  unexported: 'unavailable',
  refused: 'failed',
  corrupt: 'failed',
  hung: 'failed',
  crashed: 'failed',
  untested: undefined,
};

const doctorOutcomes = ({ matrix }: DoctorResult): Outcome[] =>
  matrix.flatMap(({ from, to, transport, outcome, advertised }) => {
    // A refusal of what was never promised, such as P2P on GeForce, is no failure.
    const state = outcome === 'refused' && advertised === false ? 'unavailable' : STATE_AFTER[outcome];
    return state ? { from, to, transport, state } : [];
  });

/** Sockets and limits fail too, but only these phases use the path between two GPUs. */
const MAPPING_PHASES = ['import', 'verify', 'confirm'];

function exchangeOutcomes(result: ExchangeResult): Outcome[] {
  const { exchange } = result;
  if (exchange?.memory !== 'gpu') return [];
  const gpuOf = new Map(exchange.ranks.map(({ rank, gpu }) => [rank, gpu]));
  const blamesGpus = !isStaged(result) && exchange.errors.some(({ phase }) => MAPPING_PHASES.includes(phase));
  const outcomes = new Map<string, Outcome>();
  for (const { state, ...ranks } of exchange.pairs) {
    const [from, to] = [gpuOf.get(ranks.from), gpuOf.get(ranks.to)];
    if (from === undefined || to === undefined) continue;
    // Where ranks share GPUs, one failure outweighs the other ranks' success.
    if (state === 'failed' ? blamesGpus : state === 'verified' && !outcomes.has(`${from} ${to}`)) {
      outcomes.set(`${from} ${to}`, { from, to, transport: exchange.transport, state: state as Outcome['state'] });
    }
  }
  return [...outcomes.values()];
}

export function trialOf(run: Run, bootId?: string): Trial | undefined {
  if (run.kind === 'doctor')
    return { at: run.at, conditions: conditionsOf(run, bootId), outcomes: doctorOutcomes(run) };
  if (run.kind !== 'exchange' || !run.hardware) return undefined;
  const conditions = { ...run.hardware, bootId, workstation: run.exchange?.workstation };
  return { at: run.at, conditions, outcomes: exchangeOutcomes(run) };
}

const slots = ({ gpus }: Hardware) => String(gpus.map(({ uuid, busId }) => `${uuid}@${busId}`).sort());

/** Why what held then may not hold now, or undefined if nothing has changed. */
export function changeSince(then: Conditions, now: Conditions): string | undefined {
  if (slots(then) !== slots(now)) return 'the GPUs or their slots have changed';
  if (then.driverVersion !== now.driverVersion) {
    return `the driver has changed from ${then.driverVersion ?? 'unknown'} to ${now.driverVersion ?? 'unknown'}`;
  }
  return then.bootId === now.bootId ? undefined : 'the host has restarted';
}

/** The latest outcome of each pair and transport, under today's indices: a GPU is known by its UUID. */
export function proofsFrom(newestFirst: Trial[], now: Conditions): Proof[] {
  const indexOf = new Map(now.gpus.map(({ uuid, index }) => [uuid, index]));
  const latest = new Map<string, Proof>();
  for (const { at, conditions, outcomes } of newestFirst) {
    if (conditions.workstation !== now.workstation) continue;
    const stale = changeSince(conditions, now);
    const today = new Map(conditions.gpus.map(({ index, uuid }) => [index, indexOf.get(uuid)]));
    for (const { transport, state, ...then } of outcomes) {
      const [from, to] = [today.get(then.from), today.get(then.to)];
      const key = `${from} ${to} ${transport}`;
      if (from === undefined || to === undefined || latest.has(key)) continue;
      latest.set(key, { from, to, transport, state, at, ...(stale && { stale }) });
    }
  }
  return [...latest.values()];
}
