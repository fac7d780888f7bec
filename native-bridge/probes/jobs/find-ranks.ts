import { valueOf } from '../../evidence/values';
import { environmentOf } from './launch';
import type { FoundRank } from './found-rank';
import { findNumberedRanks } from './numbered-ranks';
import type { Process } from './process';
import { aboveShell, isOwnWorker, isShell, isSupervisor, launcherKind, launcherOf } from './programs';
import type { Title } from './titles';

function titledRank(process: Process, { framework, role, indices: own }: Title): FoundRank {
  const launcher = launcherOf(process) ?? process;
  const above = [...process.ancestors()];
  const between = above.slice(0, Math.max(0, above.indexOf(launcher))).filter(({ title }) => title);
  const indices = { ...between[0]?.title?.indices, ...own };
  const dp = framework === 'sglang' ? valueOf(environmentOf(process))?.SGLANG_DP_RANK : undefined;
  if (dp && /^\d+$/.test(dp)) indices.dp ??= Number(dp);

  // A job has one controller or unnumbered engine, which tells two jobs of one launcher apart.
  const head = between.find(({ title }) => !Object.keys(title?.indices ?? {}).length);
  // vLLM titles its workers first, and adds their indices once it knows them.
  const unplaced = framework === 'vllm' && role === 'rank' && !Object.keys(own).length;
  const slot = unplaced ? undefined : Object.entries(indices).sort().join();
  const acrossShells = head ? undefined : aboveShell(launcher)?.key;
  return { process, framework, launcher, group: (head ?? launcher).key, acrossShells, slot, indices };
}

/**
 * The ranks of sglang and vLLM. `parents` remembers the processes that have had ranks below them, so that an engine
 * whose workers have died is not then taken for a rank itself.
 */
function findTitledRanks(processes: Process[], parents: WeakSet<Process>): FoundRank[] {
  const found: FoundRank[] = [];
  for (const role of ['rank', 'engine']) {
    for (const process of processes) {
      if (process.title?.role !== role || parents.has(process)) continue;
      const above = [...process.ancestors()];
      // A forked child, such as a compile worker, keeps its parent's title.
      if (above.some(({ title }) => title?.role === role)) continue;
      // An engine is not a rank if it has workers, whether they are its children or its siblings.
      const isWorkerBeside = (each: FoundRank) =>
        each.process.parent === process.parent && each.framework === 'vllm' && each.process.title?.role === 'rank';
      if (role === 'engine' && found.some(isWorkerBeside)) continue;
      for (const each of above) parents.add(each);
      found.push(titledRank(process, process.title));
    }
  }
  return found;
}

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
