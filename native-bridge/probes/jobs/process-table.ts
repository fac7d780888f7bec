import { readdirSync } from 'node:fs';
import { uptime } from 'node:os';
import { Refusal } from '../../evidence/refusal';
import { Process } from './process';

/** USER_HZ, which is 100 on every architecture that has an NVIDIA driver. */
export const TICKS_PER_SECOND = 100;
/** A rank takes its title once Python has loaded its libraries, so a young process is looked at in every scan. */
const YOUNG_TICKS = 120 * TICKS_PER_SECOND;
/** An older one is looked at in one scan out of this many. */
const OLD_PERIOD = 8;

/** The processes of this machine, or only those at or below one of them, kept from scan to scan. */
export class ProcessTable {
  private readonly byPid = new Map<number, Process>();
  private readonly root: Process | undefined;
  private readonly inScope = new Set<Process>();
  private scans = 0;

  constructor(rootPid?: number) {
    if (rootPid === undefined) return;
    this.scan();
    this.root = this.byPid.get(rootPid);
    if (!this.root) throw new Refusal(`There is no process ${rootPid} to watch.`);
    for (const each of this.inScope) if (!this.covers(each)) this.inScope.delete(each);
  }

  /** The living ones, parents before their children. `thorough` looks again at every one. */
  scan(thorough = false): Process[] {
    const pids = new Set(readdirSync('/proc').map(Number).filter(Number.isInteger));
    const youngSince = uptime() * TICKS_PER_SECOND - YOUNG_TICKS;
    this.scans++;

    for (const [pid, known] of this.byPid) {
      const young = known.stat.startTicks > youngSince && this.inScope.has(known);
      const due = thorough || young || (pid + this.scans) % (known.stat.kernelThread ? 64 : OLD_PERIOD) === 0;
      if (!pids.has(pid)) known.gone = true;
      else if (due && known.checkAlive()) known.reread();
      if (!known.gone) continue;
      this.byPid.delete(pid);
      this.inScope.delete(known);
    }

    const added = [...pids]
      .flatMap((pid) => (this.byPid.has(pid) ? [] : (Process.open(pid) ?? [])))
      .filter(({ gone }) => !gone)
      .sort((a, b) => a.stat.startTicks - b.stat.startTicks || a.pid - b.pid);
    for (const each of added) this.byPid.set(each.pid, each);
    for (const each of added) each.setParent(this.byPid.get(each.stat.ppid));
    for (const each of added) if (!each.stat.kernelThread && this.covers(each)) this.inScope.add(each);
    return [...this.inScope];
  }

  /** Whether a pid is that of any user process, in scope or not. */
  has(pid: number): boolean {
    return this.byPid.get(pid)?.stat.kernelThread === false;
  }

  private covers(process: Process): boolean {
    return !this.root || process === this.root || [...process.ancestors()].includes(this.root);
  }
}
