// How a process was started, and with which variables.
import { existsSync } from 'node:fs';
import type { Launch } from '../../evidence/jobs';
import type { Reading } from '../../evidence/reading';
import { ok, unread } from '../../evidence/values';
import { procText } from './proc-files';
import { openWithAncestors, type Process } from './process';
import { isShell, isSupervisor, launcherOf } from './programs';

const POD = /kubepods.*?pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})/;
const CONTAINER = /(?:docker|libpod)[-/]([0-9a-f]{12})[0-9a-f]{52}/;
/** Services that only host an operator's shell or a batch job: their unit is not where a job's settings go. */
const HOSTS = /^(user@|ssh|getty@|serial-getty@|crond?\.|slurm|app-|dbus|tmux|.*terminal)/;

/** How a process was started, from the text of /proc/PID/cgroup (version 1 or 2). */
export function parseLaunch(cgroups: string): Launch {
  const pod = POD.exec(cgroups)?.[1];
  if (pod) return { kind: 'kubernetes', name: pod.replaceAll('_', '-') };
  const container = CONTAINER.exec(cgroups)?.[1];
  if (container) return { kind: 'docker', name: container };
  for (const [, path = ''] of cgroups.matchAll(/^\d+:(?:name=systemd)?:(.*)$/gm)) {
    const unit = path
      .split('/')
      .reverse()
      .find((part) => /\.(service|scope)$/.test(part));
    if (unit?.endsWith('.service') && !HOSTS.test(unit)) {
      return { kind: 'systemd', name: unit, user: path.includes('/user@') };
    }
  }
  return { kind: 'shell' };
}

/** Programs that give a person a terminal, or that keep a container running for one. */
const TERMINALS = /^(sshd.*|tmux|screen|SCREEN|sleep|tail)$/;

function isInteractive(process: Process): boolean {
  if (!isShell(process)) return TERMINALS.test(process.program);
  const words = process.command
    .slice(1)
    .join(' ')
    .replace(/--(init-file|rcfile) \S+/, '');
  return !/(^| )([^- ]|-[a-z]*c)/.test(words);
}

/** Undefined for a process that neither a shell nor the container's first process started, as with `docker exec`. */
function startedFromShell(pid: number, cgroups: string): boolean | undefined {
  const process = openWithAncestors(pid);
  if (!process) return undefined;
  for (const each of [process, ...process.ancestors()]) {
    if (procText(`${each.pid}/cgroup`) !== cgroups) break;
    if (each !== process && isInteractive(each)) return true;
    if (/^NSpid:.*\s1$/m.test(procText(`${each.pid}/status`))) return false;
  }
  return undefined;
}

/** From inside a container its cgroup reads as the root, so only the runtime's own files tell. */
function containerAround(pid: number): Launch | undefined {
  const has = (path: string) => existsSync(`/proc/${pid}/root/${path}`);
  if (has('run/secrets/kubernetes.io')) return { kind: 'kubernetes' };
  return has('.dockerenv') || has('run/.containerenv') ? { kind: 'docker' } : undefined;
}

export function readLaunch(pid: number): Launch {
  const cgroups = procText(`${pid}/cgroup`);
  const named = parseLaunch(cgroups);
  const launch = named.kind === 'shell' ? (containerAround(pid) ?? named) : named;
  if (launch.kind === 'shell' || launch.kind === 'systemd') return launch;
  const shell = startedFromShell(pid, cgroups);
  return shell === undefined ? launch : { ...launch, shell };
}

/** A rank's listed variables, or its launcher's where setproctitle has wiped the rank's own. */
export function environmentOf(rank: Process): Reading<Record<string, string>> {
  const launcher = launcherOf(rank);
  for (const source of launcher && !isSupervisor(launcher) ? [rank, launcher] : [rank]) {
    const variables = source.variables();
    if (variables.state !== 'ok') return variables;
    if (variables.value) return ok(variables.value);
  }
  return unread('unsupported', 'its title has overwritten its environment, and no launcher has a copy');
}

export function readJobEnvironment(pid: number): Reading<Record<string, string>> {
  const found = openWithAncestors(pid);
  return found && !found.gone ? environmentOf(found) : unread('failed', `there is no process ${pid}`);
}
