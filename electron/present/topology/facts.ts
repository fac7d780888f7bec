// What the picture, the matrix and the report say of a pair, a GPU and a rank.
import type { Transport } from '../../../native-bridge/evidence/exchange';
import type { Gpu, GpuPair } from '../../../native-bridge/evidence/gpus';
import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { livingRanks, valueOf } from '../../../native-bridge/evidence/values';
import type { Finding } from '../../api/finding';
import { worstTrouble } from '../../api/ranking';
import type { Status } from '../../api/status';

export type Topology = Pick<Status, 'gpus' | 'pairs' | 'jobs' | 'proofs' | 'findings'>;

/** `unavailable`: the driver offers this pair no peer access, as is usual on GeForce. */
export type Health = 'untested' | 'verified' | 'failed' | 'unavailable';
export type Trouble = 'error' | 'warning';

export const TRANSPORT_NAMES: Record<Transport, string> = {
  'posix-fd': 'POSIX fd',
  fabric: 'FABRIC',
  'legacy-ipc': 'Legacy IPC',
  pidfd: 'pidfd',
};

/** The order in which a framework picks among them. */
const PREFERENCE: Transport[] = ['fabric', 'posix-fd', 'legacy-ipc', 'pidfd'];

const ANCESTORS = {
  internal: 'one board',
  switch: 'one PCIe switch',
  switches: 'several PCIe switches',
  'host-bridge': 'one host bridge',
  'numa-node': 'one NUMA node',
  system: 'across NUMA nodes',
};

export interface PairFacts {
  health: Health;
  /** The one that failed, else the one a job uses, else the best proved, else the one advertised. */
  transport?: Transport;
  /** The handle type, or why there is none, in a word or two. */
  label: string;
  /** How the two are wired: "NVLink ×18" or "PCIe, one host bridge". */
  link: string;
}

export const pairOf = ({ pairs }: Pick<Topology, 'pairs'>, a: number, b: number): GpuPair | undefined =>
  pairs.find((pair) => pair.a === Math.min(a, b) && pair.b === Math.max(a, b));

export const proofsOf = ({ proofs }: Topology, a: number, b: number): Status['proofs'] =>
  proofs.filter(({ from, to }) => (from === a && to === b) || (from === b && to === a));

/** The GPUs at either end of these tests, in order. */
export const gpusAtEnds = (tests: { from: number; to: number }[]): number[] =>
  [...new Set(tests.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);

export const isOn = (rank: Rank, index: number): boolean => rank.gpus.some(({ gpu }) => gpu === index);

function linkOf(pair: GpuPair | undefined): string {
  if (!pair) return 'One GPU';
  if (pair.nvlinks) return `NVLink ×${pair.nvlinks}`;
  const ancestor = valueOf(pair.ancestor);
  return ancestor ? `PCIe, ${ANCESTORS[ancestor]}` : 'PCIe';
}

/** The handle type of a job that has ranks on both GPUs. A running job comes before one that has ended. */
export function transportInUse({ jobs }: Pick<Topology, 'jobs'>, a: number, b: number): Transport | undefined {
  const onBoth = (ranks: Rank[]) => [a, b].every((gpu) => ranks.some((rank) => isOn(rank, gpu)));
  const known = jobs.filter(({ transport }) => transport);
  return (known.find((job) => onBoth(livingRanks(job))) ?? known.find(({ ranks }) => onBoth(ranks)))?.transport?.value;
}

export function describePair(topology: Topology, a: number, b: number): PairFacts {
  const pair = pairOf(topology, a, b);
  const proofs = proofsOf(topology, a, b).filter(({ stale }) => !stale);
  const inUse = transportInUse(topology, a, b);
  const proved = (state: string) =>
    [inUse, ...PREFERENCE].find((name) => proofs.some((proof) => proof.transport === name && proof.state === state));
  const [failed, verified] = proofs.length ? [proved('failed'), proved('verified')] : [];
  const facts = (health: Health, transport?: Transport, otherwise = 'Unknown'): PairFacts => ({
    health,
    transport,
    label: transport ? TRANSPORT_NAMES[transport] : otherwise,
    link: linkOf(pair),
  });

  if (failed) return facts('failed', failed);
  if (verified) return facts('verified', verified);
  if (valueOf(pair?.p2p)?.advertised === false) return facts('unavailable', undefined, 'No P2P');
  const advertised = topology.gpus
    .filter(({ index }) => index === a || index === b)
    .every(({ cuda }) => valueOf(valueOf(cuda)?.advertised['posix-fd']));
  return facts('untested', inUse ?? (advertised ? 'posix-fd' : undefined));
}

export const findingsOfGpu = ({ findings }: Topology, gpu: Gpu): Finding[] =>
  findings.filter(({ gpus }) => gpus.includes(gpu.index));

export const findingsOfRank = ({ findings }: Topology, job: Job, rank: Rank): Finding[] =>
  findings.filter((finding) => finding.job === job.id && finding.ranks.includes(rank.rank));

export const troubleOfGpu = (topology: Topology, gpu: Gpu): Trouble | undefined =>
  gpu.lost ? 'error' : worstTrouble(findingsOfGpu(topology, gpu));

export const troubleOfRank = (topology: Topology, job: Job, rank: Rank): Trouble | undefined =>
  worstTrouble(findingsOfRank(topology, job, rank));

const FRAMEWORKS = {
  sglang: 'sglang',
  vllm: 'vLLM',
  torchrun: 'torchrun',
  openmpi: 'Open MPI',
  slurm: 'Slurm',
  other: 'Process',
};

/** Numbered only where two jobs of one framework must be told apart. */
export function jobName({ jobs }: Pick<Topology, 'jobs'>, job: Job): string {
  if (job.slot !== undefined) return FRAMEWORKS[job.framework] + (job.slot ? ` ${job.slot + 1}` : '');
  const alike = jobs.filter(({ framework }) => framework === job.framework).map(({ id }) => id);
  return FRAMEWORKS[job.framework] + (alike.length > 1 ? ` ${alike.indexOf(job.id) + 1}` : '');
}

export const shortGpuName = ({ name }: Gpu): string => name.replace(/^(NVIDIA |GeForce |Tesla )+| Generation$/g, '');
