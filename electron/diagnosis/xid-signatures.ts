// Log signatures for Xids. Which one a line fits is decided by the table in xids.ts.
import type { Groups, Signature } from './logs/signature';
import {
  actionOf,
  causeOfXid,
  CLEAN_UP,
  RECOVERY_ACTION_CHANGED,
  XID_ADVICE,
  type SeenXid,
  type XidAction,
  type XidCause,
} from './xids';

const XID = /\bXid(?: \((?:PCI:)?(?<pci>[^)]{0,40})\):| error:?)? (?<xid>\d{1,3})\b(?<detail>.{0,200})/i;
const KERNEL_KEYWORDS = ['NVRM: Xid', 'Xid (PCI'];

const seenIn = ({ xid, detail, pci }: Groups): SeenXid => ({ xid: Number(xid), detail, pci });

const xidLine = (text: string, fits: (seen: SeenXid) => boolean, rest: Partial<Signature>): Signature => ({
  example: `NVRM: Xid (PCI:0000:3b:00): ${text}`,
  says: KERNEL_KEYWORDS,
  matches: XID,
  when: (groups) => fits(seenIn(groups)),
  situation: (groups) => ({ xids: [seenIn(groups)] }),
  shows: 'state',
  confidence: 'confirmed',
  ...rest,
});

const is = (cause: XidCause, action: XidAction) => (seen: SeenXid) =>
  seen.xid !== RECOVERY_ACTION_CHANGED && causeOfXid(seen) === cause && actionOf(seen) === action;

const gpuError = (text: string, action: XidAction) =>
  xidLine(text, is('gpu-xid', action), { summary: `The driver reported a GPU error (Xid): ${XID_ADVICE[action]}` });

/** A symptom, since it follows the Xid that says what happened. */
const recovery = (to: string, action: XidAction) =>
  xidLine(
    `154, GPU recovery action changed ${to}`,
    (seen) => seen.xid === RECOVERY_ACTION_CHANGED && actionOf(seen) === action,
    { role: 'symptom', summary: `The driver says that a GPU needs recovery (Xid 154): ${XID_ADVICE[action]}` },
  );

/** Monitors report these in their own words too. */
const NVLINK_WORDS = {
  says: [...KERNEL_KEYWORDS, 'Xid error', 'Xid 74 ', 'Xid 74:', 'Xid 74,', 'NVLink error'],
  unless: /previous Xid/,
};

export const XID_SIGNATURES: Record<XidCause | 'not-ipc', Signature[]> = {
  'gpu-lost': [xidLine('79, pid=4101, GPU has fallen off the bus.', is('gpu-lost', 'reboot'), {})],
  'driver-hung': [
    xidLine('119, pid=4101, Timeout after 6s of waiting for RPC response from GPU0 GSP!', is('driver-hung', 'reset'), {
      summary: `A GPU’s firmware did not answer the driver (Xid 119): ${XID_ADVICE.reset}`,
    }),
  ],
  'xid-nvlink-fault': [
    xidLine('74, pid=4101, NVLink: fatal error detected on link 2', is('xid-nvlink-fault', 'reset'), NVLINK_WORDS),
    xidLine('149, NETIR_LINK_EVT', is('xid-nvlink-fault', 'check'), {
      ...NVLINK_WORDS,
      confidence: 'likely',
      summary: 'An NVLink reported an error, and the line does not say whether it is fatal',
    }),
  ],
  'gpu-xid': [
    gpuError('48, pid=4101, An uncorrectable double bit error (DBE) has been detected on GPU', 'reset'),
    gpuError('151, Key rotation Error', 'reboot'),
    gpuError('54, Auxiliary power is not connected to the GPU board', 'support'),
    recovery('from 0x0 (None) to 0x2 (Node Reboot Required)', 'reboot'),
    recovery('from 0x0 (None) to 0x1 (GPU Reset Required)', 'reset'),
    recovery('from 0x0 (None) to 0x3 (Drain P2P)', 'drain'),
    recovery('from 0x0 (None)', 'check'),
    xidLine(
      '145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 03',
      (seen) => seen.xid !== CLEAN_UP && actionOf(seen) === 'ignore',
      { role: 'hint', summary: `The driver logged an Xid that is only a notice: ${XID_ADVICE.ignore}` },
    ),
  ],
  'not-ipc': [
    xidLine('13, pid=4101, Graphics Exception: ESR 0x504648=0x102000e', is('gpu-xid', 'restart'), {
      confidence: 'likely',
      summary: `The driver stopped a program after an error on the GPU (Xid), and the GPU still works: ${XID_ADVICE.restart}`,
    }),
  ],
};
