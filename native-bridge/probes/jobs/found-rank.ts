import type { Framework } from '../../evidence/jobs';
import { valueOf } from '../../evidence/values';
import type { Process } from './process';

/** A process that one scan identifies as a rank. */
export interface FoundRank {
  process: Process;
  framework: Framework;
  launcher: Process;
  /** Equal for the ranks of one job. Two jobs can share it; then their slots clash. */
  group: string;
  /** Equal for the ranks of one job if each was started through a shell of its own. Absent under any other launcher. */
  acrossShells?: string;
  /** Its place in the job, which no two living ranks share. Absent while that cannot be told. */
  slot?: string;
  /** The rank number, where its launcher gave it one. */
  number?: number;
  indices: Record<string, number>;
}

const SIZE_VARIABLES: Partial<Record<FoundRank['framework'], string>> = {
  torchrun: 'LOCAL_WORLD_SIZE',
  openmpi: 'OMPI_COMM_WORLD_LOCAL_SIZE',
};
const TP_FLAG = /(?:^| )(?:--?tp|--tp-size|--tensor[-_]parallel[-_]size)[ =](\d+)(?: |$)/;
const MANY_HOSTS = /--nnodes[ =](?!1\b)|--distributed[-_]executor[-_]backend/;

/** The least number of ranks that a launcher has started on this host, if it says. Fewer means that one has died. */
export function sizeOf({ process, framework, launcher, indices }: FoundRank): number | undefined {
  const variable = SIZE_VARIABLES[framework];
  const command = launcher.command.join(' ');
  const size = variable
    ? valueOf(process.variables())?.[variable]
    : 'tp' in indices && !MANY_HOSTS.test(command) && TP_FLAG.exec(command)?.[1];
  return size && /^\d{1,6}$/.test(size) ? Number(size) : undefined;
}

/** Outermost first, as sglang and vLLM lay out their ranks. The other indices subdivide these. */
const DIMENSIONS = ['dp', 'pp', 'pcp', 'tp'];

/** A distinct number for each rank of a job: the one that its own logs use, as far as the titles tell. */
export function numberRanks(ranks: Pick<FoundRank, 'number' | 'indices'>[]): number[] {
  const sizes = DIMENSIONS.map((name) => 1 + Math.max(...ranks.map(({ indices }) => indices[name] ?? 0)));
  const schemes = [
    ranks.map(({ number }) => number),
    // With data-parallel attention the TP index already counts across the whole job.
    ranks.map(({ indices }) => indices.tp),
    ranks.map(({ indices }) => DIMENSIONS.reduce((sum, name, i) => sum * (sizes[i] ?? 1) + (indices[name] ?? 0), 0)),
    ranks.map(({ indices }) => indices.ep),
  ];
  const distinct = (numbers: (number | undefined)[]): numbers is number[] =>
    !numbers.includes(undefined) && new Set(numbers).size === numbers.length;
  return schemes.find(distinct) ?? ranks.map((_rank, position) => position);
}
