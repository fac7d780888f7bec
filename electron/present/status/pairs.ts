// What is shown of each pair of GPUs.
import type { Transport } from '../../../native-bridge/evidence/exchange';
import type { GpuPair } from '../../../native-bridge/evidence/gpus';
import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { TRANSPORT_TRAITS, TRANSPORTS } from '../../../native-bridge/evidence/transports';
import { livingRanks, valueOf } from '../../../native-bridge/evidence/values';
import type { Status } from '../../api/status';
import { type Cell, type Coverage, readingCell, stateCell, type Table } from '../cells';
import { groupBy } from '../grouping';
import { ADVERTISED, advertisedCell, judgeHandleType, pairScope } from './handle-types';

export const HEALTH_WORDS: Record<Coverage, string> = {
  verified: 'verified',
  partial: 'partly verified',
  untested: 'untested',
  failed: 'failed',
  unavailable: 'unavailable',
};

const BY_PREFERENCE = [...TRANSPORTS].sort((a, b) => TRANSPORT_TRAITS[a].preference - TRANSPORT_TRAITS[b].preference);

const ANCESTORS = {
  internal: 'one board',
  switch: 'one PCIe switch',
  switches: 'several PCIe switches',
  'host-bridge': 'one host bridge',
  'numa-node': 'one NUMA node',
  system: 'across NUMA nodes',
};

export const pairOf = ({ pairs }: Pick<Status, 'pairs'>, a: number, b: number): GpuPair | undefined =>
  pairs.find((pair) => pair.a === Math.min(a, b) && pair.b === Math.max(a, b));

export const pairName = (a: number, b: number): string => (a === b ? `Within GPU ${a}` : `GPUs ${a} and ${b}`);

export const isOn = (rank: Rank, index: number): boolean => rank.gpus.some(({ gpu }) => gpu === index);

function linkOf(pair: GpuPair | undefined): string {
  if (!pair) return 'One GPU';
  if (pair.nvlinks) return `NVLink ×${pair.nvlinks}`;
  const ancestor = valueOf(pair.ancestor);
  return ancestor ? `PCIe, ${ANCESTORS[ancestor]}` : 'PCIe';
}

/** The handle type of a job that has ranks on both GPUs. A running job comes before one that has ended. */
export function transportInUse({ jobs }: Pick<Status, 'jobs'>, a: number, b: number): Transport | undefined {
  const onBoth = (ranks: Rank[]) => [a, b].every((gpu) => ranks.some((rank) => isOn(rank, gpu)));
  const known = jobs.filter(({ transport }) => transport);
  return (known.find((job) => onBoth(livingRanks(job))) ?? known.find(({ ranks }) => onBoth(ranks)))?.transport?.value;
}

/** The job's transport, if a test here can use it. With no GPU a test uses host memory, which only fds can share. */
export const usableTransport = ({ gpus }: Status, { transport }: Job): Transport | undefined =>
  transport && (gpus.length || !TRANSPORT_TRAITS[transport.value].needsGpu) ? transport.value : undefined;

interface PairFacts {
  health: Coverage;
  /** The transport that `health` is about, or why there is none, in a word or two. */
  label: string;
  /** How the two are wired: "NVLink ×18" or "PCIe, one host bridge". */
  link: string;
  /** All of it in a phrase, for a tooltip or a screen reader. */
  description: string;
}

/** A pair is shown by the transport that failed, else by the best that passed, else by the one that it would use. */
export function describePair(status: Status, a: number, b: number): PairFacts {
  const pair = pairOf(status, a, b);
  const link = linkOf(pair);
  const facts = (health: Coverage, label: string): PairFacts => ({
    health,
    label,
    link,
    description: `${pairName(a, b)}: ${label}, ${HEALTH_WORDS[health]}. ${link}`,
  });

  const scope = pairScope(status, a, b);
  const inUse = transportInUse(status, a, b);
  const healthOf = (transport: Transport) => judgeHandleType(scope, transport).state;
  for (const health of scope.proofs.length ? (['failed', 'verified', 'partial'] as const) : []) {
    const transport = [inUse, ...BY_PREFERENCE].find((each) => each && healthOf(each) === health);
    if (transport) return facts(health, TRANSPORT_TRAITS[transport].label);
  }
  if (valueOf(pair?.p2p)?.advertised === false) return facts('unavailable', 'No P2P');
  const likely = inUse ?? (advertisedCell(scope, 'posix-fd') === ADVERTISED ? 'posix-fd' : undefined);
  return likely ? facts(healthOf(likely), TRANSPORT_TRAITS[likely].label) : facts('untested', 'Unknown');
}

export function pairFields(status: Status, a: number, b: number): [string, Cell][] {
  const { health, label } = describePair(status, a, b);
  const p2p = pairOf(status, a, b)?.p2p;
  const access =
    p2p &&
    readingCell(p2p, (it) => (it.advertised ? ADVERTISED : ['not advertised', it.reason].filter(Boolean).join(': ')));
  const gpus = pairScope(status, a, b).gpus.map(({ index, name, busId }) => [`GPU ${index}`, `${name}, ${busId}`]);
  return Object.entries({
    Health: stateCell(health, HEALTH_WORDS[health]),
    'Handle type': label,
    ...(access && { 'Peer access': access }),
    ...Object.fromEntries(gpus),
  });
}

/** Sixteen GPUs make 120 pairs, but only a few kinds of pair. `list` joins the names of the pairs of one kind. */
export function pairTable(status: Status, list: (names: string[]) => string): Table {
  const pairs = status.pairs.map(({ a, b }) => ({ name: `${a}-${b}`, ...describePair(status, a, b) }));
  return {
    head: ['Pairs', 'Link', 'Handle type', 'Health'],
    rows: groupBy(pairs, ({ link, label, health }) => `${link} ${label} ${health}`).map(([, alike]) => {
      const [{ link, label, health }] = alike;
      const names = alike.length > 1 && alike.length === pairs.length ? 'all' : list(alike.map(({ name }) => name));
      return [names, link, label, stateCell(health, HEALTH_WORDS[health])];
    }),
  };
}
