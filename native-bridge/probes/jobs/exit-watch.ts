import type { Job, SeenExit, SeenExits } from '../../evidence/jobs';
import { livingRanks, orUndefined } from '../../evidence/values';
import type { collectedStatus, openExitQueue } from '../../ffi/exits';
import { exitOf } from './proc-files';
import { Process } from './process';

/** Longer than a launcher takes to signal all its ranks, and shorter than most take to notice a death. */
const OUTLIVED_AFTER_MS = 20;

interface Watched {
  process: Process;
  /** Absent once there is nothing more to learn from it. */
  pidfd?: number;
  /** /proc shows 0 as the exit status of another user's process. */
  ours: boolean;
  /** The ranks of its job; none for a launcher. */
  peers: Set<Watched>;
  seen?: SeenExit;
}

/** Notes the order in which ranks and launchers end, and how. A whole job can end between two samples. */
export class ExitWatch {
  private readonly jobs = new Map<string, { byPid: Map<number, Watched>; ranks: Set<Watched> }>();
  private readonly byPidfd = new Map<number, Watched>();
  private kernel: { queue: ReturnType<typeof openExitQueue>; collectedStatus: typeof collectedStatus } | undefined;
  private opening: Promise<void> | undefined;
  private exits = 0;

  /** Watches these jobs from now on, and no others. Without pidfds it sees nothing. */
  async track(jobs: Job[]): Promise<void> {
    if (jobs.length) await (this.opening ??= this.open().catch(() => {}));
    this.noteExits();
    for (const watched of this.byPidfd.values()) if (watched.seen) this.noteStatus(watched, watched.seen);

    for (const [id, { byPid, ranks }] of this.jobs) {
      const job = jobs.find((each) => each.id === id);
      for (const [pid, watched] of byPid) {
        if (job?.launcher.pid === pid || job?.ranks.some((rank) => rank.pid === pid)) continue;
        this.release(watched);
        byPid.delete(pid);
        ranks.delete(watched);
      }
      if (!job) this.jobs.delete(id);
    }
    for (const job of jobs) this.trackJob(job);
  }

  exitsOf({ id }: Job): SeenExits {
    const watched = [...(this.jobs.get(id)?.byPid ?? [])];
    return new Map(watched.flatMap(([pid, { seen }]) => (seen ? [[pid, seen] as const] : [])));
  }

  async stop(): Promise<void> {
    await this.track([]);
    this.kernel?.queue.close();
    this.kernel = undefined;
  }

  /** Native code is loaded only now, since the engine also starts on systems that have no jobs to watch. */
  private async open(): Promise<void> {
    const { collectedStatus, openExitQueue } = await import('../../ffi/exits');
    this.kernel = { queue: openExitQueue(() => this.noteExits()), collectedStatus };
  }

  private trackJob(job: Job): void {
    const known = this.jobs.get(job.id);
    const { byPid, ranks } = known ?? { byPid: new Map<number, Watched>(), ranks: new Set<Watched>() };
    this.jobs.set(job.id, { byPid, ranks });
    for (const { pid, namespaces } of livingRanks(job)) {
      const watched = !byPid.has(pid) && this.watch(pid, namespaces.state === 'ok', ranks);
      if (!watched) continue;
      byPid.set(pid, watched);
      ranks.add(watched);
    }
    // The launcher is watched only from the scan that found the job: later its pid may have been reused.
    const { pid } = job.launcher;
    const ours = [...ranks].every((rank) => rank.ours);
    const launcher = !known && !byPid.has(pid) && this.watch(pid, ours, new Set());
    if (launcher) byPid.set(pid, launcher);
  }

  private watch(pid: number, ours: boolean, peers: Set<Watched>): Watched | undefined {
    const process = this.kernel && Process.open(pid);
    if (!process || process.gone) return undefined;
    const pidfd = orUndefined(() => this.kernel?.queue.add(pid));
    const watched = { process, pidfd, ours, peers };
    if (pidfd !== undefined) this.byPidfd.set(pidfd, watched);
    return watched;
  }

  private noteExits(): void {
    for (const pidfd of this.kernel?.queue.take() ?? []) {
      const watched = this.byPidfd.get(pidfd);
      if (!watched) continue;
      const seen: SeenExit = (watched.seen = { order: this.exits++ });
      this.noteStatus(watched, seen);
      setTimeout(() => {
        const running = [...watched.peers].filter(({ process }) => process.checkAlive());
        seen.outlived = running.length > 0;
        seen.peerGotNoSigterm = running.some(({ process }) => !process.stat.survivesSigterm);
      }, OUTLIVED_AFTER_MS).unref();
    }
  }

  /** /proc has the status until the parent collects it, and a recent kernel's pidfd has it from then on. */
  private noteStatus(watched: Watched, seen: SeenExit): void {
    const { process, pidfd, ours } = watched;
    const zombie = Process.open(process.pid);
    if (zombie?.key === process.key) seen.exit = exitOf(zombie.stat.waitStatus, ours);
    const status = seen.exit || pidfd === undefined ? undefined : this.kernel?.collectedStatus(pidfd);
    if (status !== undefined) seen.exit = exitOf(status, true);
    if (seen.exit || zombie?.key !== process.key) this.release(watched);
  }

  private release(watched: Watched): void {
    if (watched.pidfd === undefined) return;
    this.kernel?.queue.remove(watched.pidfd);
    this.byPidfd.delete(watched.pidfd);
    watched.pidfd = undefined;
  }
}
