import { valueOf } from '../../../../native-bridge/evidence/values';
import { named } from '../../../api/format';
import type { LiveEvidence, Warning } from './evidence';

/** How long an Xid, which is an event and no state, stays a finding. */
const KEPT_MS = 10 * 60_000;

const CLEAN_UP = 45;
const FALLEN_OFF_THE_BUS = 79;
/** Raised by a faulty program, or by memory that the GPU has already repaired: the GPU itself goes on working. */
const MILD = new Set([13, 31, 43, CLEAN_UP, 63, 92]);

const isNvLinkXid = (xid: number) => xid === 74 || (xid >= 144 && xid <= 150);

export function judgeXids({ now, snapshot }: LiveEvidence): Warning[] {
  const recent = (valueOf(snapshot.xids) ?? []).filter(({ at }) => now - at < KEPT_MS);
  return snapshot.gpus.flatMap(({ index, lost }): Warning[] => {
    const events = recent.filter(({ gpu, xid }) => gpu === index && !(lost && xid === FALLEN_OFF_THE_BUS));
    const xids = [...new Set(events.map(({ xid }) => xid))];
    // The driver raises 45 for any killed process, and after every other Xid.
    if (xids.every((xid) => xid === CLEAN_UP)) return [];
    const cause = xids.includes(FALLEN_OFF_THE_BUS)
      ? 'gpu-lost'
      : xids.some(isNvLinkXid)
        ? 'xid-nvlink-fault'
        : 'gpu-xid';
    const warning: Warning = {
      id: `xid:${cause}:${index}`,
      cause,
      severity: xids.every((xid) => MILD.has(xid)) ? 'warning' : 'error',
      confidence: 'confirmed',
      gpus: [index],
      summary: `GPU ${index} reported ${named('Xid', xids)}.`,
      evidence: events.slice(-8).map(({ at, xid }) => `Xid ${xid} at ${new Date(at).toISOString()}`),
    };
    return [warning];
  });
}
