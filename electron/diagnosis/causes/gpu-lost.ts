import type { Cause } from '../cause';
import { liveCheck } from '../checks';
import { driverLog, reportHardware } from '../fixes/host';
import { rootStep } from '../fixes/steps';

export default {
  title: 'A GPU has fallen off the bus',
  explanation:
    'The driver can no longer reach a GPU over PCIe. The usual reasons are power, heat, or a loose card or riser.',
  inLogs: 'unrelated',
  signatures: [
    {
      example: 'NVRM: Xid (PCI:0000:3b:00): 79, pid=4101, GPU has fallen off the bus.',
      says: ['fallen off the bus', 'GPU is lost', 'GpuIsLost', 'GPU_IS_LOST'],
      confidence: 'confirmed',
    },
  ],
  fixes: () => [
    driverLog(),
    rootStep(
      'Power the machine off, and check the card’s seating, power cables and cooling',
      'Stops everything on this machine.',
      'sudo poweroff',
      'reboot',
    ),
    reportHardware(),
  ],
  verify: liveCheck,
  sources: [],
} satisfies Cause;
