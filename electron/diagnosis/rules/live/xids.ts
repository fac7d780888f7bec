import { valueOf } from '../../../../native-bridge/evidence/values';
import { named } from '../../../present/format';
import type { Suspicion } from '../../suspicion';
import {
  actionForAll,
  actionOf,
  causeOfXid,
  FALLEN_OFF_THE_BUS,
  RECOVERY_ACTION_CHANGED,
  XID_ADVICE,
  XID_CAUSES,
  type SeenXid,
} from '../../xids';
import type { LiveEvidence, Warning } from './evidence';

/** An Xid is a single event, so its finding is kept for this long. */
const KEPT_MS = 10 * 60_000;

/**
 * NVML gives the number alone, so a non-fatal NVLink Xid looks like a fatal one. The driver follows an Xid that needs
 * recovery with a 154.
 */
function severityOf(xids: SeenXid[]): Suspicion['severity'] {
  if (xids.some(({ xid }) => xid === RECOVERY_ACTION_CHANGED)) return 'error';
  return ['restart', 'check'].includes(actionForAll(xids)) ? 'warning' : 'error';
}

export function judgeXids({ now, snapshot }: LiveEvidence): Warning[] {
  const recent = (valueOf(snapshot.xids) ?? []).filter(({ at }) => now - at < KEPT_MS);
  return snapshot.gpus.flatMap(({ index, lost }): Warning[] => {
    const events = recent.filter(({ gpu }) => gpu === index);
    const numbers = [...new Set(events.map(({ xid }) => xid))];
    const serious = numbers.filter((xid) => actionOf({ xid }) !== 'ignore');
    const xids = serious.map((xid) => ({ xid }));
    const cause = XID_CAUSES.find((each) => xids.some((seen) => causeOfXid(seen) === each));
    // A GPU that is still lost has a finding of its own.
    if (!cause || (lost && numbers.includes(FALLEN_OFF_THE_BUS))) return [];
    const warning: Warning = {
      id: `xid:${cause}:${index}`,
      cause,
      severity: severityOf(xids),
      confidence: 'confirmed',
      gpus: [index],
      summary: `GPU ${index} reported ${named('Xid', serious)}: ${XID_ADVICE[actionForAll(xids)]}.`,
      evidence: events.slice(-8).map(({ at, xid }) => `Xid ${xid} at ${new Date(at).toISOString()}`),
      situation: { xids },
    };
    return [warning];
  });
}
