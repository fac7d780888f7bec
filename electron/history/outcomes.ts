// What one test says about each pair of GPUs.
import type { Exchange, RankError, Transport } from '../../native-bridge/evidence/exchange';
import type { DoctorResult, MatrixCell } from '../api/doctor';
import type { ExchangeResult } from '../api/exchange';
import type { Result } from '../api/finding';
import type { Proof } from '../api/status';
import { isExporting, isOwnLimit, isUnavailableError } from '../diagnosis/rules/exchange/call';

export type PairResult = Pick<Proof, 'from' | 'to' | 'transport' | 'state' | 'cause'>;

/** A test that was broken on purpose: its failure says nothing about the host. */
export const isStaged = ({ request }: ExchangeResult): boolean =>
  request.fault !== undefined || request.nofile !== undefined;

function stateAfter(error: RankError, transport: Transport): PairResult['state'] | undefined {
  if (isOwnLimit(error, transport)) return undefined;
  return isUnavailableError(error, transport) ? 'unavailable' : 'failed';
}

function stateOfCell({ outcome, error, transport }: MatrixCell): PairResult['state'] | undefined {
  if (outcome === 'untested' || (error && isOwnLimit(error, transport))) return undefined;
  return outcome === 'verified' || outcome === 'unavailable' ? outcome : 'failed';
}

/** A failure takes the cause of the run's error that names its GPUs, or else of the first. */
function withCause({ findings }: Result, pair: Omit<PairResult, 'cause'>): PairResult {
  const errors = pair.state === 'failed' ? findings.filter(({ severity }) => severity === 'error') : [];
  const { cause } = errors.find(({ gpus }) => gpus.includes(pair.from) && gpus.includes(pair.to)) ?? errors[0] ?? {};
  return { ...pair, ...(cause && { cause }) };
}

export const pairsOfDoctor = (result: DoctorResult): PairResult[] =>
  result.matrix.flatMap((cell) => {
    const state = stateOfCell(cell);
    return state ? withCause(result, { from: cell.from, to: cell.to, transport: cell.transport, state }) : [];
  });

/** Sockets and limits fail too, but only these phases use the path between two GPUs. */
const MAPPING_PHASES = ['import', 'verify', 'confirm'];

/** The state of the pair in which rank `to` imports the memory of rank `from`. */
function stateOfPair(
  exchange: Exchange,
  errors: RankError[],
  from: number,
  to: number,
): PairResult['state'] | undefined {
  const { transport } = exchange;
  const state = exchange.pairs.find((pair) => pair.from === from && pair.to === to)?.state;
  if (state === 'verified') return state;
  if (errors.some((error) => error.rank === from && isExporting(error) && isUnavailableError(error, transport))) {
    return 'unavailable';
  }
  const onLink = state === 'failed' ? errors.filter(({ phase }) => MAPPING_PHASES.includes(phase)) : [];
  const ofImporter = onLink.filter(({ rank }) => rank === to);
  const error = ofImporter.find(({ peer }) => peer === from) ?? ofImporter[0] ?? onLink[0];
  return error && stateAfter(error, transport);
}

/** Where ranks share GPUs, the later state here wins for that pair of GPUs. */
const PRECEDENCE: PairResult['state'][] = ['verified', 'unavailable', 'failed'];

export function pairsOfExchange(result: ExchangeResult): PairResult[] {
  const { exchange } = result;
  if (exchange?.memory !== 'gpu') return [];
  const { ranks, transport } = exchange;
  const errors = isStaged(result) ? [] : exchange.errors;
  const ofRanks = ranks.flatMap(({ rank: owner, gpu: from }) =>
    ranks.flatMap(({ rank: importer, gpu: to }) => {
      const state = owner !== importer && stateOfPair(exchange, errors, owner, importer);
      return state && from !== undefined && to !== undefined ? { from, to, transport, state } : [];
    }),
  );
  ofRanks.sort((a, b) => PRECEDENCE.indexOf(a.state) - PRECEDENCE.indexOf(b.state));
  const ofGpus = new Map(ofRanks.map((pair) => [`${pair.from} ${pair.to}`, pair]));
  return [...ofGpus.values()].map((pair) => withCause(result, pair));
}
