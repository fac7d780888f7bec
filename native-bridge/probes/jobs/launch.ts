import { existsSync } from 'node:fs';
import type { Launch } from '../../evidence/jobs';
import { attempt, valueOf } from '../../evidence/values';
import { readProc } from './proc-files';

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

export function readLaunch(pid: number): Launch {
  const launch = parseLaunch(valueOf(attempt(() => readProc(`${pid}/cgroup`))) ?? '');
  if (launch.kind !== 'shell') return launch;
  // From inside a container its cgroup reads as the root, so only the runtime's own files tell.
  const has = (path: string) => existsSync(`/proc/${pid}/root/${path}`);
  if (has('run/secrets/kubernetes.io')) return { kind: 'kubernetes' };
  return has('.dockerenv') || has('run/.containerenv') ? { kind: 'docker' } : launch;
}
