import { basename } from 'node:path';
import type { Reading } from '../../evidence/reading';
import { removeFromArguments } from '../../evidence/secrets/remove';
import { attempt, errorCode, unread } from '../../evidence/values';
import { parseCommand, parseNamespacePid, parseStat, procText, readProc, type Stat } from './proc-files';
import { parseTitle, type Title } from './titles';
import { parseEnvironment } from './variables';

/** Stops a process that keeps replacing itself with a child from building an endless chain of dead ancestors. */
const MAX_DEPTH = 64;

/** What is worked out from a command line, and lasts until that changes. */
interface Identity {
  text: string;
  command: string[];
  program: string;
  title: Title | undefined;
  variables?: Reading<Record<string, string> | undefined>;
}

function identityOf(text: string): Identity {
  const command = removeFromArguments(parseCommand(text));
  const first = command[0] ?? '';
  return {
    text,
    command,
    program: basename(first.split(' ', 1)[0] ?? '').replace(/^-|:$/g, ''),
    title: parseTitle(first),
  };
}

/** One process, from when it is first seen. It keeps what it last showed after it has exited. */
export class Process {
  /** Unlike a pid, never reused. */
  readonly key: string;
  /** Its parent when first seen: an orphan still belongs to the job that started it. */
  parent: Process | undefined;
  gone: boolean;
  private depth = 0;
  private identity: Identity | undefined;
  private inNamespace: { pid?: number } | undefined;

  private constructor(
    readonly pid: number,
    public stat: Stat,
  ) {
    this.key = `${pid}.${stat.startTicks}`;
    this.gone = stat.ended;
  }

  /** Undefined if there is no such process, or it is hidden from this user. */
  static open(pid: number): Process | undefined {
    const stat = parseStat(procText(`${pid}/stat`));
    return stat && new Process(pid, stat);
  }

  setParent(parent: Process | undefined): void {
    if (!parent || parent.depth >= MAX_DEPTH || parent.stat.startTicks > this.stat.startTicks) return;
    this.parent = parent;
    this.depth = parent.depth + 1;
  }

  /** Nearest first. */
  *ancestors(): Generator<Process> {
    for (let above = this.parent; above; above = above.parent) yield above;
  }

  /** Checks that it is still running, and that its pid has not been reused. */
  checkAlive(): boolean {
    if (this.gone) return false;
    try {
      const stat = parseStat(readProc(`${this.pid}/stat`));
      if (stat?.startTicks === this.stat.startTicks) this.stat = stat;
      this.gone = this.stat !== stat || this.stat.ended;
    } catch (error) {
      // Any other failure is ours, such as a full fd table, and says nothing about the process.
      this.gone = errorCode(error) === 'ENOENT' || errorCode(error) === 'ESRCH';
    }
    return !this.gone;
  }

  /** Looks again at its command line, which an exec or a new title changes. */
  reread(): void {
    // Reading it takes the process's memory lock, which a hung driver call may hold for ever.
    if (!this.identity || this.stat.blocked) return;
    const text = this.readCommandLine();
    if (text && text !== this.identity.text) this.identity = identityOf(text);
  }

  get command(): string[] {
    return this.identified().command;
  }

  /** The name that it was started by, without folders or a login shell's dash. */
  get program(): string {
    return this.identified().program;
  }

  get title(): Title | undefined {
    return this.identified().title;
  }

  /** Its pid in its own container, where that differs. */
  get namespacePid(): number | undefined {
    return (this.inNamespace ??= { pid: parseNamespacePid(procText(`${this.pid}/status`)) }).pid;
  }

  /** Its listed variables, read on first use; undefined where a title has overwritten them. */
  variables(): Reading<Record<string, string> | undefined> {
    return (this.identified().variables ??= attempt(() => parseEnvironment(readProc(`${this.pid}/environ`))));
  }

  private identified(): Identity {
    return (this.identity ??= identityOf(this.readCommandLine()));
  }

  private readCommandLine(): string {
    return this.gone ? '' : procText(`${this.pid}/cmdline`);
  }
}

/** A process with all its ancestors, for a single read outside the monitor. */
export function openWithAncestors(pid: number): Process | undefined {
  const opened = Process.open(pid);
  if (opened?.stat.ppid) opened.setParent(openWithAncestors(opened.stat.ppid));
  return opened;
}

/** /proc/PID/maps. Reading it takes the process's memory lock, which a hung driver call may hold for ever. */
export const readMaps = (pid: number): Reading<string> =>
  Process.open(pid)?.stat.blocked
    ? unread('untested', 'it is in uninterruptible sleep')
    : attempt(() => readProc(`${pid}/maps`));
