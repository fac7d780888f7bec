import { afterXids, type Cause, driverLog, reboot, resetGpus, rootStep, XID_SIGNATURES } from '../cause';

export default {
  title: 'The driver does not answer',
  explanation:
    'A call into the NVIDIA driver did not return in time. Without persistence mode the first call can take seconds; a hang that continues means that a GPU or its firmware is stuck.',
  hardwareFault: true,
  hidesGpus: true,
  signatures: XID_SIGNATURES['driver-hung'],
  nextTest: '`ipcscope status` shows whether the driver answers now.',
  fixes: afterXids([
    driverLog,
    rootStep(
      'If it is only slow to start, turn persistence mode on',
      'An idle GPU draws a little more power.',
      'sudo nvidia-smi -pm 1',
      'none',
    ),
    resetGpus,
    reboot('If the reset hangs too, reboot'),
  ]),
  verify: 'live',
} satisfies Cause;
