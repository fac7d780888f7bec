// Whether each handle type works: for one GPU, for a pair, or for the whole machine.
import type { Transport } from '../../../native-bridge/evidence/exchange';
import type { Gpu } from '../../../native-bridge/evidence/gpus';
import { HANDLE_TYPES, TRANSPORT_TRAITS, TRANSPORTS } from '../../../native-bridge/evidence/transports';
import type { Proof, Status } from '../../api/status';
import {
  type Cell,
  type Coverage,
  coverageOf,
  readingCell,
  type RichCell,
  stateCell,
  type Table,
  textOf,
  toned,
} from '../cells';
import { named } from '../format';
import { groupBy } from '../grouping';
import type { Context } from './fields';

/** The GPUs that are judged, and the tests that bear on them. */
export interface Scope {
  gpus: Gpu[];
  proofs: Proof[];
  /** How many directions there are to test, such as 0→1 and 1→0. None where one GPU is judged by itself. */
  directions: number;
}

export const machineScope = ({ gpus, proofs }: Status): Scope => ({
  gpus,
  proofs,
  directions: gpus.length * (gpus.length - 1),
});

/** A GPU must both give and take memory, so a test counts for the GPUs at both of its ends. */
export const gpuScope = ({ gpus, proofs }: Status, gpu: Gpu): Scope => ({
  gpus: [gpu],
  proofs: proofs.filter(({ from, to }) => from === gpu.index || to === gpu.index),
  directions: 2 * (gpus.length - 1),
});

export const pairScope = ({ gpus, proofs }: Status, a: number, b: number): Scope => ({
  gpus: gpus.filter(({ index }) => index === a || index === b),
  proofs: proofs.filter(({ from, to }) => (from === a && to === b) || (from === b && to === a)),
  directions: a === b ? 0 : 2,
});

/** The GPUs at either end of these tests, in order. */
export const gpusAtEnds = (tests: { from: number; to: number }[]): number[] =>
  [...new Set(tests.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);

interface Judgement {
  state: Coverage;
  text: string;
  /** The tests that it rests on. */
  proofs: Proof[];
}

/**
 * Any failure decides, whatever else passed. `verified` takes a pass in every direction. A pass within one GPU says
 * nothing of its peers, so it is enough only where there are none.
 */
export function judgeHandleType({ proofs: all, directions }: Scope, transport: Transport): Judgement {
  const tests = all.filter((proof) => proof.transport === transport);
  const current = tests.filter(({ stale }) => !stale);
  const within = directions ? current.filter(({ from, to }) => from === to) : [];
  const counted = current.filter((proof) => !within.includes(proof));
  const inState = (some: Proof[], wanted: string) => some.filter(({ state }) => state === wanted);
  const states = counted.map((proof) => proof.state);
  const state = coverageOf(states, directions);

  const failedWithin = inState(within, 'failed');
  if (failedWithin.length && state !== 'failed') {
    return { state: 'failed', text: `failed within ${named('GPU', gpusAtEnds(failedWithin))}`, proofs: failedWithin };
  }
  if (state !== 'untested') {
    const proofs = inState(counted, state === 'partial' ? 'verified' : state);
    const share = proofs.length < directions ? ` in ${proofs.length} of ${directions} directions` : '';
    return { state, text: (state === 'partial' ? 'verified only' : state) + share, proofs };
  }
  const passed = inState(within, 'verified');
  if (passed.length) {
    return { state: 'partial', text: `verified only within ${named('GPU', gpusAtEnds(passed))}`, proofs: passed };
  }
  const stale = tests.find((proof) => proof.stale)?.stale;
  return { state, text: stale ? `untested since ${stale}` : 'untested', proofs: [] };
}

/** Whether some transport was seen to work between all the GPUs. */
export const isProved = (status: Status): boolean =>
  TRANSPORTS.some((transport) => judgeHandleType(machineScope(status), transport).state === 'verified');

/** With the time of its oldest test, so that one new test does not make the others look new. */
function testedCell({ when }: Context, scope: Scope, transport: Transport): RichCell {
  const { state, text, proofs } = judgeHandleType(scope, transport);
  const oldest = proofs.reduce((least, { at }) => Math.min(least, at), Infinity);
  return stateCell(state, proofs.length ? `${text} ${when(oldest)}` : text);
}

/** What the driver claims. If any GPU says no or cannot be asked, that is the answer. */
export function advertisedCell({ gpus }: Scope, transport: Transport): Cell {
  const doubt = gpus
    .map(({ cuda }) => (cuda.state === 'ok' ? cuda.value.advertised[TRANSPORT_TRAITS[transport].handleType] : cuda))
    .find((reading) => reading.state !== 'ok' || !reading.value);
  return doubt ? readingCell(doubt, () => toned('not advertised', 'muted')) : ADVERTISED;
}

export const ADVERTISED = 'advertised';

const IN_ORDER = [...new Set([...HANDLE_TYPES, ...TRANSPORTS])];

/** A row for each transport. */
export const handleTypeTable = (context: Context, scope: Scope): Table => ({
  head: ['Type', 'Driver', 'Test result'],
  rows: IN_ORDER.map((transport) => [
    TRANSPORT_TRAITS[transport].label,
    advertisedCell(scope, transport),
    testedCell(context, scope, transport),
  ]),
});

/** A row for each transport and result. A transport with no handle type of its own is shown once it is tested. */
export function handleTypesByGpu(context: Context): Table {
  const { gpus, proofs } = context.status;
  const scopes = gpus.map((gpu) => ({ index: gpu.index, ...gpuScope(context.status, gpu) }));
  const transports = [...new Set([...HANDLE_TYPES, ...proofs.map(({ transport }) => transport)])];
  const rows = transports.flatMap((transport) => {
    const results = scopes.map((scope) => {
      const cell = testedCell(context, scope, transport);
      const claim = cell.state === 'untested' ? ` (${textOf(advertisedCell(scope, transport))})` : '';
      return { gpu: scope.index, cell: { ...cell, text: cell.text + claim } };
    });
    return groupBy(results, ({ cell }) => cell.text).map(([, alike]) => [
      TRANSPORT_TRAITS[transport].label,
      alike[0].cell,
      alike.length === gpus.length ? 'all' : alike.map(({ gpu }) => gpu).join(', '),
    ]);
  });
  return { head: ['Handle type', 'Test result', 'GPUs'], rows };
}
