import type { FoundRank } from './found-rank';
import { findNumberedRanks } from './numbered-ranks';
import type { Process } from './process';
import { isOwnWorker, isShell, isSupervisor, launcherKind, launcherOf } from './programs';
import { findTitledRanks } from './titled-ranks';

/** Any other GPU process. Those of one program under one parent form a job; one started by a shell is its own job. */
function otherRank(process: Process): FoundRank {
  const parent = launcherOf(process);
  const launcher = parent && !isShell(parent) && !isSupervisor(parent) ? parent : process;
  return { process, framework: 'other', launcher, group: `${launcher.key} ${process.program}`, indices: {} };
}

/** Makes the function that picks the ranks out of each scan's processes. */
export function createRankFinder(): (processes: Process[], onGpu: (process: Process) => boolean) => FoundRank[] {
  // Processes stay in both sets after they exit, so that their orphans are still placed correctly.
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
    for (const rank of findNumberedRanks(rest, onGpu, isBelowRank)) {
      found.push(rank);
      ranks.add(rank.process);
    }
    return [...found, ...rest.filter((process) => onGpu(process) && !ranks.has(process)).map(otherRank)];
  };
}
