import type { Gpu } from '../../evidence/gpus';
import type { Rank } from '../../evidence/jobs';
import { valueOf } from '../../evidence/values';
import { parseNamespacePid, procText } from './proc-files';
import type { Process } from './process';
import type { ProcessTable } from './process-table';

const namespacePids = new WeakMap<Process, number | undefined>();

/** Some drivers give the pid that a process has in its container. That names it only if no other has the same. */
function findByNamespacePid(processes: Process[], pid: number): Process | undefined {
  const matches = processes.filter((process) => {
    if (!namespacePids.has(process)) namespacePids.set(process, parseNamespacePid(procText(`${process.pid}/status`)));
    return namespacePids.get(process) === pid;
  });
  return matches.length === 1 ? matches[0] : undefined;
}

/** The GPUs that each process has a context on, the one with most of its memory first. */
export function gpuUseOf(gpus: Gpu[], processes: Process[], table: ProcessTable): Map<Process, Rank['gpus']> {
  const byPid = new Map(processes.map((process) => [process.pid, process]));
  const use = new Map<Process, Rank['gpus']>();
  for (const { index: gpu, processes: listed } of gpus) {
    for (const { pid, memoryBytes } of valueOf(listed) ?? []) {
      const process = table.has(pid) ? byPid.get(pid) : findByNamespacePid(processes, pid);
      if (process) use.set(process, [...(use.get(process) ?? []), { gpu, memoryBytes }]);
    }
  }
  for (const list of use.values()) list.sort((a, b) => (b.memoryBytes ?? 0) - (a.memoryBytes ?? 0));
  return use;
}
