import type { Direction, Environment } from '../../../../native-bridge/evidence/builds';
import { valueOf } from '../../../../native-bridge/evidence/values';
import type { CauseId } from '../../../api/cause-ids';
import type { Suspicion } from '../../suspicion';
import { judgePacket } from '../exchange/packet';

const BY_FAULT: Partial<Record<NonNullable<Direction['fault']>, CauseId>> = {
  hung: 'peer-stalled',
  missing: 'missing-fds',
  duplicate: 'duplicate-fd',
  fields: 'header-layout-skew',
  'other-fd': 'import-failed',
};

/** The engine's packets are known to be right, so a receiver's error shows what that receiver does wrong. */
function causeOfComplaint(message = ''): CauseId | undefined {
  if (/header=1, ancillary=0/.test(message)) return 'control-truncated';
  return /truncated fd header|unpack requires|header=(?!1,)\d/.test(message) ? 'header-layout-skew' : undefined;
}

/** Judges a build's send and receive code, as run against ipcscope's own. `who` names the ranks that use it. */
export function judgeBuildTest({ build, test }: Environment, who: string): Suspicion[] {
  const tested = valueOf(test);
  if (!tested) return [];
  const edited = valueOf(valueOf(build)?.matchesRecord) === false;
  const origin: CauseId = edited ? 'build-modified' : 'build-skew';

  const judge = (role: 'send' | 'receive', { ok, fault, message }: Direction): Suspicion | undefined => {
    if (ok) return undefined;
    const cause = (fault && BY_FAULT[fault]) ?? causeOfComplaint(message);
    return {
      cause: cause ?? (edited ? origin : 'exchange-failed'),
      severity: 'error',
      confidence: cause ? 'confirmed' : 'likely',
      alternatives: [origin],
      summary: `The ${role} code of ${who} ${fault === 'raised' && !cause ? 'raises an error' : 'does not work with sglang’s wire format'}.`,
      evidence: [`When ipcscope ran it: ${message}`],
    };
  };
  const onWire = tested.send.packets.map((packet) => judgePacket(packet, `The send code of ${who}`)).find(Boolean);
  // The receiver was ipcscope, not one of the job's ranks.
  const evidence = onWire?.evidence.map((line) => line.replace(/^Rank 0:/, 'ipcscope’s receiver:')) ?? [];
  const sending = onWire ? { ...onWire, evidence } : judge('send', tested.send);
  const receiving = judge('receive', tested.receive);
  // One changed header breaks both directions.
  if (sending && sending.cause === receiving?.cause) {
    return [{ ...sending, evidence: [...sending.evidence, `Its receive code failed too: ${tested.receive.message}`] }];
  }
  return [sending, receiving].filter((suspicion) => suspicion !== undefined);
}
