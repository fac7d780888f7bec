import type { Host } from '../../../../native-bridge/evidence/host';
import { messageOf, valueOf } from '../../../../native-bridge/evidence/values';
import type { HostCheck } from '../../../api/doctor';
import { worstTrouble } from '../../../present/findings';
import type { Situation, Suspicion } from '../../suspicion';
import { foldCauses } from '../../conclude';
import { allocator } from './allocator';
import { bar1 } from './bar1';
import { driverLibrary } from './driver-library';
import { fabricManager } from './fabric-manager';
import { imex } from './imex';
import { iommu } from './iommu';
import { mig } from './mig';
import { numa } from './numa';
import { openFiles } from './open-files';
import { peerCount } from './peer-count';
import { pidfd } from './pidfd';
import type { Facts, HostRule, HostState } from './rule';
import { securityModules } from './security-modules';
import { sharedMemory } from './shared-memory';
import { tempDir } from './temp-dir';
import { wsl2 } from './wsl2';
import { yama } from './yama';

export const HOST_RULES: HostRule[] = [
  openFiles,
  tempDir,
  sharedMemory,
  yama,
  pidfd,
  imex,
  fabricManager,
  driverLibrary,
  iommu,
  bar1,
  peerCount,
  mig,
  wsl2,
  numa,
  securityModules,
  allocator,
];

/** The values for a fix that concerns no running job. */
export const hostSituation = ({ shell, imexMajor, moduleVersion }: Host): Situation => ({
  launch: shell.launch,
  environment: valueOf(shell.environment),
  limits: shell.limits,
  tempDir: valueOf(shell.tempDir),
  driverVersion: valueOf(moduleVersion),
  imexMajor,
});

function runRule({ id, title, causes, judge }: HostRule, facts: Facts): { check: HostCheck; suspicions: Suspicion[] } {
  try {
    const { detail, state, suspicions = [] } = judge(facts);
    const worst = worstTrouble(suspicions);
    return {
      check: { id, title, causes, detail, state: worst ?? state ?? (suspicions.length ? 'info' : 'pass') },
      suspicions,
    };
  } catch (error) {
    return {
      check: { id, title, causes, state: 'crashed', detail: `The check crashed: ${messageOf(error)}` },
      suspicions: [],
    };
  }
}

export function judgeHost(
  host: Host,
  machine: HostState,
  rules = HOST_RULES,
): { checks: HostCheck[]; suspicions: Suspicion[] } {
  const results = rules.map((rule) => runRule(rule, { ...machine, host }));
  const { driverVersion = machine.driver.version, imexMajor, ...shell } = hostSituation(host);
  return {
    checks: results.map(({ check }) => check),
    suspicions: foldCauses(results.flatMap(({ suspicions }) => suspicions)).map((suspicion) => ({
      verify: { kind: 'host' },
      ...suspicion,
      situation: { ...(suspicion.job ? {} : shell), driverVersion, imexMajor, ...suspicion.situation },
    })),
  };
}
