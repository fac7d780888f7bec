// The ranks that torchrun, Open MPI and Slurm number through environment variables.
import { valueOf } from '../../evidence/values';
import type { FoundRank } from './found-rank';
import { TICKS_PER_SECOND } from './proc-files';
import type { Process } from './process';
import { aboveShell, isShell, isSupervisor, isWrapper, launcherKind, launcherOf, programBehind } from './programs';

const TORCHRUN_VARIABLES = ['TORCHELASTIC_RUN_ID', 'MASTER_PORT', 'WORLD_SIZE', 'LOCAL_WORLD_SIZE'];

/** Innermost first: torchrun may itself run under mpirun or srun. `run` are the variables that a job's ranks share. */
const SCHEMES = [
  { framework: 'torchrun', rank: 'RANK', run: TORCHRUN_VARIABLES },
  { framework: 'openmpi', rank: 'OMPI_COMM_WORLD_RANK', run: ['OMPI_COMM_WORLD_SIZE'] },
  { framework: 'slurm', rank: 'SLURM_PROCID', run: ['SLURM_JOB_ID', 'SLURM_STEP_ID', 'SLURM_NTASKS'] },
] as const;
type Scheme = (typeof SCHEMES)[number];

const SIBLING_TICKS = 10 * TICKS_PER_SECOND;

function placeOf(process: Process, scheme: Scheme): { rank: string; run: string } | undefined {
  const variables = valueOf(process.variables()) ?? {};
  const rank = variables[scheme.rank] ?? '';
  const run = scheme.run.map((name) => variables[name]);
  // RANK alone could mean anything.
  const meant = scheme.rank !== 'RANK' || run.some(Boolean) || 'LOCAL_RANK' in variables;
  return meant && /^\d{1,9}$/.test(rank) ? { rank, run: run.join() } : undefined;
}

/** Undefined unless its launcher gave it a number. Variables that it only inherited do not count. */
function rankOf(process: Process, launcher: Process): FoundRank | undefined {
  const kind = launcherKind(launcher);
  for (const scheme of [...SCHEMES.filter(({ framework }) => framework === kind), ...SCHEMES]) {
    const place = placeOf(process, scheme);
    if (!place) continue;
    const trusted = scheme.framework === kind || isSupervisor(launcher);
    const inherited = trusted ? undefined : placeOf(launcher, scheme);
    if (inherited?.rank === place.rank && inherited.run === place.run) continue;
    // With a container for each rank, every rank has a parent of its own.
    const group = `${isSupervisor(launcher) ? '' : launcher.key} ${place.run}`;
    const above = aboveShell(launcher);
    const acrossShells = above && `${above.key} ${place.run}`;
    const { framework } = scheme;
    const slot = place.rank;
    return { process, framework, launcher, group, acrossShells, slot, number: Number(slot), indices: {} };
  }
  return undefined;
}

/** Processes of one program that one parent or its shells started together, as an unknown launcher starts ranks. */
function siblingsAmong(processes: Process[]): Set<Process> {
  const latest = new Map<string, Process>();
  const siblings = new Set<Process>();
  for (const process of processes) {
    const launcher = launcherOf(process);
    const family = `${(aboveShell(launcher) ?? launcher)?.key} ${process.program}`;
    const earlier = latest.get(family);
    if (earlier && process.stat.startTicks - earlier.stat.startTicks <= SIBLING_TICKS)
      siblings.add(earlier).add(process);
    latest.set(family, process);
  }
  return siblings;
}

/**
 * An environment is read only where the process looks like a rank without it: it is a launcher's child, it is on a
 * GPU, or it has such a sibling. `isBelowRank` keeps out data loaders, which inherit their rank's variables.
 */
export function findNumberedRanks(
  processes: Process[],
  onGpu: (process: Process) => boolean,
  isBelowRank: (process: Process) => boolean,
): FoundRank[] {
  const siblings = siblingsAmong(processes);
  const found: FoundRank[] = [];
  const taken = new Set<Process>();
  for (const process of processes) {
    const launcher = launcherOf(process);
    const interactive = isShell(process) && process.command.slice(1).every((word) => word[0] === '-');
    if (!launcher || isWrapper(process) || interactive) continue;
    if (!siblings.has(process) && !onGpu(process) && !launcherKind(launcher)) continue;
    if (isBelowRank(process) || [...process.ancestors()].some((above) => taken.has(above))) continue;
    const rank = rankOf(process, launcher);
    if (!rank) continue;
    taken.add(process);
    found.push({ ...rank, process: programBehind(process, processes, onGpu) });
  }
  return found;
}
