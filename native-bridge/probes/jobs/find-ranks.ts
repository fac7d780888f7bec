import { findNumberedRanks } from './numbered-ranks';
import type { Process } from './process';
import { isOwnWorker, isShell, isSupervisor, launcherKind, launcherOf } from './programs';
import type { Sighting } from './sighting';
import { findTitledRanks } from './titled-ranks';

/** Any other GPU process: one job with its like under the same program, or a job by itself under a shell. */
function sightOther(process: Process): Sighting {
  const parent = launcherOf(process);
  const launcher = parent && !isShell(parent) && !isSupervisor(parent) ? parent : process;
  return { process, framework: 'other', launcher, group: `${launcher.key} ${process.program}`, indices: {} };
}

/** Makes the function that picks the ranks out of each scan's processes. */
export function createRankFinder(): (processes: Process[], onGpu: (process: Process) => boolean) => Sighting[] {
  // Both outlast the processes in them, for the sake of their orphans.
  const parents = new WeakSet<Process>();
  const ranks = new WeakSet<Process>();
  const isBelowRank = (process: Process) =>
    [...process.ancestors()].some((above) => ranks.has(above) && !parents.has(above) && !isShell(above));

  return (processes, onGpu) => {
    const found = findTitledRanks(processes, parents);
    for (const { process } of found) ranks.add(process);

    const launchers = new Set(processes.filter(launcherKind));
    for (const launcher of launchers) for (const above of launcher.ancestors()) parents.add(above);
    const rest = processes.filter(
      (process) => !process.title && !parents.has(process) && !launchers.has(process) && !isOwnWorker(process),
    );
    for (const sighting of findNumberedRanks(rest, onGpu, isBelowRank)) {
      found.push(sighting);
      ranks.add(sighting.process);
    }
    return [...found, ...rest.filter((process) => onGpu(process) && !ranks.has(process)).map(sightOther)];
  };
}
