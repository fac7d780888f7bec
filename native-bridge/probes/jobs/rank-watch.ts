import type { Rank } from '../../evidence/jobs';
import type { Reading } from '../../evidence/reading';
import { attempt, namedTempDir, ok, valueOf } from '../../evidence/values';
import { classifyFds, countFds, type Descriptors, findLogFiles, recheckSocket } from './descriptors';
import { environmentOf } from './environment';
import { readIsolation } from './namespaces';
import { exitOf } from './proc-files';
import type { Process } from './process';

export type RankState = Omit<Rank, 'rank' | 'indices'>;

/** The scans between two looks at every fd of a rank. One that is opening thousands may be in a two-minute exchange. */
const whileChanging = (open: number) => Math.min(30, open / 100);
const whileSteady = (open: number) => Math.max(5, Math.min(30, open / 4), open / 16);
const MAX_TITLE = 200;

/** What costs too much to read in every scan. */
interface Survey {
  open: number | null;
  descriptors: Reading<Descriptors>;
  details: Pick<Rank, 'namespacePid' | 'namespaces' | 'folders' | 'environment' | 'logFiles'>;
}

function survey(process: Process, open: number | null): Survey {
  process.reread();
  const environment = environmentOf(process);
  const isolation = readIsolation(process.pid, namedTempDir(valueOf(environment) ?? {}));
  return {
    open,
    descriptors: attempt(() => classifyFds(process.pid)),
    details: { ...isolation, environment, logFiles: findLogFiles(process.pid) },
  };
}

/** Reads one rank in each scan: its counts always, the rest as often as its size allows. */
export class RankWatch {
  private state: RankState | undefined;
  private surveyed: Survey | undefined;
  private scansSinceSurvey = 0;

  constructor(private readonly process: Process) {}

  get wasSeenAlive(): boolean {
    return this.state !== undefined;
  }

  get exitedAt(): number | undefined {
    return this.state?.exitedAt;
  }

  /** Its state now, or its last if it has exited. Undefined if it exited before it could be read. */
  read(gpus: Rank['gpus'], now: number, thorough: boolean): RankState | undefined {
    const { process } = this;
    const state = process.gone ? undefined : this.look(gpus, thorough);
    // Checked afterwards: a dying process closes its fds first, and those counts must not replace its last true ones.
    if (process.checkAlive()) {
      this.state = state;
    } else if (this.state && this.state.exitedAt === undefined) {
      const { ended, waitStatus } = process.stat;
      const exit = ended ? exitOf(waitStatus, this.state.namespaces.state === 'ok') : undefined;
      this.state = { ...this.state, exitedAt: now, exit };
    }
    return this.state;
  }

  private look(gpus: Rank['gpus'], thorough: boolean): RankState {
    const { pid } = this.process;
    const fds = countFds(pid);
    const period = (fds.open === this.surveyed?.open ? whileSteady : whileChanging)(fds.open ?? 0);

    if (!this.surveyed || thorough || ++this.scansSinceSurvey >= period) {
      this.surveyed = survey(this.process, fds.open);
      this.scansSinceSurvey = 0;
    } else if (this.surveyed.descriptors.state === 'ok') {
      const { nvidiaFds, sockets } = this.surveyed.descriptors.value;
      const recheck = () => ({ nvidiaFds, sockets: sockets.flatMap((socket) => recheckSocket(pid, socket) ?? []) });
      this.surveyed.descriptors = attempt(recheck);
    }

    const { descriptors, details } = this.surveyed;
    const { title, command } = this.process;
    const part = <T>(pick: (all: Descriptors) => T) =>
      descriptors.state === 'ok' ? ok(pick(descriptors.value)) : descriptors;
    return {
      pid,
      title: (title ? command.slice(0, 1) : command).join(' ').slice(0, MAX_TITLE),
      gpus,
      fds,
      nvidiaFds: part(({ nvidiaFds }) => nvidiaFds),
      sockets: part(({ sockets }) => sockets.map(({ kind, path, queuedFds }) => ({ kind, path, queuedFds }))),
      ...details,
    };
  }
}
