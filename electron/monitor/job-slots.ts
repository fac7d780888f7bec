import type { Job } from '../../native-bridge/evidence/jobs';
import { isLiving } from '../../native-bridge/evidence/values';
import { isRestartOf } from '../diagnosis/restarts';

/** Gives each job a number among those of its framework, for its name. It keeps the number when others end. */
export function createSlotAssigner() {
  let last: Job[] = [];

  /** `remembered` are ended jobs that findings still name: only a restart of one takes its slot. */
  return (jobs: Job[], remembered: Job[]): Job[] => {
    const numbered = jobs.map((job): Job => ({ ...job, slot: last.find(({ id }) => id === job.id)?.slot }));
    for (const job of numbered) {
      if (job.slot !== undefined) continue;
      const alike = [...numbered, ...remembered].filter(({ framework }) => framework === job.framework);
      const holders = alike.filter(
        (other) => isLiving(other) || (remembered.includes(other) && !isRestartOf(other, job)),
      );
      const isFree = (slot?: number) => slot !== undefined && holders.every((other) => other.slot !== slot);
      let slot = alike.find((other) => isFree(other.slot) && isRestartOf(other, job))?.slot ?? 0;
      while (!isFree(slot)) slot++;
      job.slot = slot;
    }
    return (last = numbered);
  };
}
