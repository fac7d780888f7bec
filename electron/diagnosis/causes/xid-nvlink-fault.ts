import { afterXids, type Cause, look, XID_SIGNATURES, XID_STEPS } from '../cause';

export default {
  title: 'An NVLink failed',
  explanation:
    'The driver reported an error on an NVLink (Xid 74, 136, 155, or a fatal form of 144 to 150), or a link is down or has new errors. Jobs that use it fail or hang until the GPU is reset. An Xid 45 after it is only the clean-up.',
  shownBy: 'driver-events',
  signatures: [
    ...XID_SIGNATURES['xid-nvlink-fault'],
    {
      example: 'nvidia-nvswitch2: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 LTSSM Fault Up',
      says: ['SXid (PCI'],
      matches: /, Fatal/,
    },
    {
      example: 'NVRM: Xid (PCI:0000:3b:00): 45, pid=4101, Ch 00000010 caused by previous Xid 149',
      says: ['caused by previous Xid'],
      unless: /previous Xid (?!74|14[4-9]|150)\d/,
      role: 'symptom',
      alternatives: ['gpu-xid'],
    },
    {
      example: 'NCCL WARN P2P is disabled between NVLINK connected GPUs 0 and 1.',
      says: ['between NVLINK connected'],
      unless: /NCCL INFO/,
      alternatives: ['fabric-manager-not-ready'],
      summary: 'The driver has turned P2P off between two GPUs that NVLink connects',
    },
  ],
  nextTest: '`sudo dmesg | grep Xid` shows the first Xid, which is the one that counts.',
  fixes: [
    look('See which link it is', 'nvidia-smi nvlink --status; nvidia-smi nvlink --errorcounters'),
    afterXids(XID_STEPS.reset),
  ],
  verify: 'live',
} satisfies Cause;
