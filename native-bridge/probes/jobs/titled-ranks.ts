import { valueOf } from '../../evidence/values';
import { environmentOf } from './environment';
import type { FoundRank } from './found-rank';
import type { Process } from './process';
import { aboveShell, launcherOf } from './programs';
import type { Title } from './titles';

function rankOf(process: Process, { framework, role, indices: own }: Title): FoundRank {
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
export function findTitledRanks(processes: Process[], parents: WeakSet<Process>): FoundRank[] {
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
      found.push(rankOf(process, process.title));
    }
  }
  return found;
}
