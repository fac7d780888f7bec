import type { Cause } from '../cause';
import { liveCheck } from '../checks';
import { reboot, reportHardware, resetGpus } from '../fixes/host';
import { look } from '../fixes/steps';

export default {
  title: 'An NVLink failed',
  explanation:
    'The driver reported an error on an NVLink (Xid 74, or 144 to 150), or a link is down or counting errors. Jobs that use it fail or hang until the GPU is reset. An Xid 45 after it is only the clean-up.',
  signatures: [
    {
      example: 'NVRM: Xid (PCI:0000:3b:00): 74, pid=4101, NVLink: fatal error detected on link 2',
      says: ['NVRM: Xid', 'Xid (PCI', 'Xid error', 'Xid 74 ', 'Xid 74:', 'Xid 74,', 'NVLink error'],
      matches: /Xid( \([^)]{0,40}\):| error:?)? (74|14[4-9]|150)\b/i,
      unless: /previous Xid/,
      confidence: 'confirmed',
    },
    {
      example: 'RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution',
      cuda: [220],
      confidence: 'confirmed',
    },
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
  ],
  nextTest: '`sudo dmesg | grep Xid` shows the first Xid, which is the one that counts.',
  fixes: (situation) => [
    look('See which link it is', 'nvidia-smi nvlink --status; nvidia-smi nvlink --errorcounters'),
    resetGpus(situation),
    reboot('If the reset fails, reboot'),
    reportHardware(),
  ],
  verify: liveCheck,
  sources: [],
} satisfies Cause;
