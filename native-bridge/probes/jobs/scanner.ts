import { uptime } from 'node:os';
import type { Gpu } from '../../evidence/gpus';
import type { Job, Rank } from '../../evidence/jobs';
import { valueOf } from '../../evidence/values';
import type { Crew } from './crew';
import { createRankFinder } from './find-ranks';
import { gpuUseOf } from './gpu-use';
import type { Process } from './process';
import { ProcessTable, TICKS_PER_SECOND } from './process-table';
import { programBehind } from './programs';
import { numberRanks } from './rank-numbers';
import { Roster } from './roster';

export interface JobScanner {
  /** The living jobs, then those that ended lately. `thorough` reads again what is otherwise read only now and then. */
  scan(gpus: Gpu[], now: number, thorough?: boolean): Job[];
}

function jobOf(crew: Crew, ranks: Rank[], bootedAt: number): Job {
  for (const { kind, path } of ranks.flatMap(({ sockets }) => valueOf(sockets) ?? [])) {
    if (kind !== 'other' && !crew.socketsSeen.has(kind)) crew.socketsSeen.set(kind, { kind, path });
  }
  const startTicks = Math.min(...crew.members.map(({ sighting }) => sighting.process.stat.startTicks));
  const { id, framework, launcher, launch } = crew;
  const startedAt = Math.round(bootedAt + (startTicks * 1000) / TICKS_PER_SECOND);
  ranks.sort((a, b) => a.rank - b.rank);
  return { id, framework, launcher, launch, startedAt, socketsSeen: [...crew.socketsSeen.values()], ranks };
}

export interface Scope {
  /** Looks only at this process and its descendants. */
  pid?: number;
  /** Watches this process, or the program behind it, as if it were on a GPU, until it turns out to be a launcher. */
  commandPid?: number;
}

/** Finds jobs and their ranks in /proc. */
export function createJobScanner({ pid, commandPid }: Scope = {}): JobScanner {
  const table = new ProcessTable(pid);
  const findRanks = createRankFinder();
  const roster = new Roster();
  const bootedAt = Date.now() - uptime() * 1000;

  return {
    scan(gpus, now, thorough = false) {
      const processes = table.scan(thorough);
      const gpuUse = gpuUseOf(gpus, processes, table);
      const onGpu = (process: Process) => gpuUse.has(process);
      const command = processes.find((process) => process.pid === commandPid);
      const program = command && programBehind(command, processes, onGpu);
      roster.enrol(findRanks(processes, (process) => onGpu(process) || process === program));
      roster.prune(now);

      const jobs = roster.crews.flatMap((crew) => {
        const numbers = numberRanks(crew.members.map(({ sighting }) => sighting));
        const ranks = crew.members.flatMap(({ sighting, watch }, position): Rank[] => {
          const state = watch.read(gpuUse.get(sighting.process) ?? [], now, thorough);
          const { tp, dp, pp, ep } = sighting.indices;
          return state ? [{ rank: numbers[position] ?? position, indices: { tp, dp, pp, ep }, ...state }] : [];
        });
        // With only a part of a job in scope, its other ranks are not missing.
        const whole = crew.members.every(({ sighting }) => table.covers(sighting.launcher));
        return ranks.length ? [{ ...jobOf(crew, ranks, bootedAt), size: whole ? crew.size : undefined }] : [];
      });
      const ended = ({ ranks }: Job) => Number(ranks.every(({ exitedAt }) => exitedAt !== undefined));
      return jobs.sort((a, b) => ended(a) - ended(b));
    },
  };
}
