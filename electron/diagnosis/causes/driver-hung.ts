import type { Cause } from '../cause';
import { driverLog, reboot, recoverFromXids, resetGpus, rootStep } from '../fixes';
import { XID_SIGNATURES } from '../xid-signatures';

export default {
  title: 'The driver does not answer',
  explanation:
    'A call into the NVIDIA driver did not return in time. Without persistence mode the first call can take seconds; a hang that continues means that a GPU or its firmware is stuck.',
  hardwareFault: true,
  hidesGpus: true,
  signatures: XID_SIGNATURES['driver-hung'],
  nextTest: '`ipcscope status` shows whether the driver answers now.',
  fixes: (situation) =>
    situation.xids?.length
      ? recoverFromXids(situation)
      : [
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
  verify: 'live',
} satisfies Cause;
