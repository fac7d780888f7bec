import type { Cause } from '../cause';
import { liveCheck } from '../checks';
import { driverLog, reboot, resetGpus } from '../fixes/host';
import { rootStep } from '../fixes/steps';

export default {
  title: 'The driver does not answer',
  explanation:
    'A call into the NVIDIA driver did not return in time. Without persistence mode the first call can take seconds; a lasting hang means that a GPU or its firmware is stuck.',
  inLogs: 'unrelated',
  signatures: [
    {
      example: 'NVRM: Xid (PCI:0000:3b:00): 119, pid=4101, Timeout after 6s of waiting for RPC response from GPU0 GSP!',
      says: ['NVRM: Xid', 'Xid (PCI'],
      matches: /\): 119\b/,
      alternatives: ['gpu-xid'],
    },
  ],
  nextTest: '`ipcscope status` shows whether the driver answers now.',
  fixes: (situation) => [
    driverLog(),
    rootStep(
      'If it is only slow to start, turn persistence mode on',
      'An idle GPU draws a little more power.',
      'sudo nvidia-smi -pm 1',
      'none',
    ),
    resetGpus(situation),
    reboot('If the reset hangs too, reboot'),
  ],
  verify: liveCheck,
  sources: [],
} satisfies Cause;
