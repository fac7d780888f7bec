import type { Reading } from '../../evidence/reading';
import { ok, unread } from '../../evidence/values';
import { openWithAncestors, type Process } from './process';
import { isSupervisor, launcherOf } from './programs';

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
