import { readHost } from '../../../native-bridge/probes/host/host';
import type { LocalEvidence } from '../../diagnosis/logs/local-evidence';
import { hostSituation, judgeHost } from '../../diagnosis/rules/host/judge-host';
import { readSample } from '../status';

/** What this machine shows now, to add to what a log says: one live sample and the passive host checks. */
export async function readLocalEvidence(env: NodeJS.ProcessEnv): Promise<LocalEvidence> {
  const { status, suspicions: live } = await readSample(env);
  const host = await readHost(env, status);
  const { checks, suspicions } = judgeHost(host, status);
  const suspected = new Set([...live, ...suspicions].map(({ cause }) => cause));
  const unproved = new Set(checks.filter(({ state }) => state !== 'pass').flatMap(({ causes }) => causes));
  const checked = new Set(checks.flatMap(({ causes }) => causes));
  return {
    jobs: status.jobs,
    suspicions: [...live, ...suspicions],
    cleared: [...checked].filter((cause) => !unproved.has(cause) && !suspected.has(cause)),
    situation: hostSituation(host),
    softwareOf: (pid) => host.ranks[pid]?.software,
    emulated: status.emulated,
  };
}
