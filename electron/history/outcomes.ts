// What one test says about each pair of GPUs.
import type { RankError, Transport } from '../../native-bridge/evidence/exchange';
import type { CauseId } from '../api/cause-ids';
import type { DoctorResult, MatrixCell } from '../api/doctor';
import type { ExchangeResult } from '../api/exchange';
import type { Result } from '../api/finding';
import type { Proof } from '../api/status';
import { causeOfCall } from '../diagnosis/rules/exchange/call';

export type Outcome = Pick<Proof, 'from' | 'to' | 'transport' | 'state' | 'cause'>;

/** A test that was broken on purpose: its failure says nothing about the host. */
export const isStaged = ({ request }: ExchangeResult): boolean =>
  request.fault !== undefined || request.nofile !== undefined;

/** What a stock workstation declines, such as pidfd under Yama or P2P on GeForce, is no failure of a link. */
const DECLINED: CauseId[] = ['pidfd-denied', 'pidfd-kernel-too-old', 'p2p-unsupported', 'too-many-peers'];

function stateAfter(error: RankError, transport: Transport): Outcome['state'] | undefined {
  if (error.kind !== 'call') return 'failed';
  const { cause } = causeOfCall(error, transport);
  if (cause === 'fd-limit') return undefined;
  return DECLINED.includes(cause) || error.peerAccess === false ? 'unavailable' : 'failed';
}

export function stateOfCell({ outcome, error }: MatrixCell): Outcome['state'] | undefined {
  if (outcome === 'untested' || error?.fdTableFull || error?.code === 'EMFILE') return undefined;
  return outcome === 'verified' || outcome === 'unavailable' ? outcome : 'failed';
}

/** A failure takes the cause of the run's error that names its GPUs, or else of the first. */
function outcomeOf({ findings }: Result, pair: Omit<Outcome, 'cause'>): Outcome {
  const errors = pair.state === 'failed' ? findings.filter(({ severity }) => severity === 'error') : [];
  const { cause } = errors.find(({ gpus }) => gpus.includes(pair.from) && gpus.includes(pair.to)) ?? errors[0] ?? {};
  return { ...pair, ...(cause && { cause }) };
}

export const doctorOutcomes = (result: DoctorResult): Outcome[] =>
  result.matrix.flatMap((cell) => {
    const state = stateOfCell(cell);
    return state ? outcomeOf(result, { from: cell.from, to: cell.to, transport: cell.transport, state }) : [];
  });

/** Sockets and limits fail too, but only these phases use the path between two GPUs. */
const MAPPING_PHASES = ['import', 'verify', 'confirm'];

export function exchangeOutcomes(result: ExchangeResult): Outcome[] {
  const { exchange } = result;
  if (exchange?.memory !== 'gpu') return [];
  const { transport } = exchange;
  const gpuOf = new Map(exchange.ranks.map(({ rank, gpu }) => [rank, gpu]));
  const errors = isStaged(result) ? [] : exchange.errors.filter(({ phase }) => MAPPING_PHASES.includes(phase));
  const outcomes = new Map<string, Outcome>();
  for (const pair of exchange.pairs) {
    const [from, to] = [gpuOf.get(pair.from), gpuOf.get(pair.to)];
    const error = pair.state === 'failed' && (errors.find(({ rank }) => rank === pair.to) ?? errors[0]);
    const state = error ? stateAfter(error, transport) : pair.state === 'verified' && pair.state;
    if (from === undefined || to === undefined || !state) continue;
    // Where ranks share GPUs, one failure outweighs the other ranks' success.
    if (error || !outcomes.has(`${from} ${to}`)) outcomes.set(`${from} ${to}`, { from, to, transport, state });
  }
  return [...outcomes.values()].map((pair) => outcomeOf(result, pair));
}
