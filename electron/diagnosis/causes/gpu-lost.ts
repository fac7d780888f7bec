import { type Cause, driverLog, reboot, rebootStep, reportHardware, XID_SIGNATURES } from '../cause';

export default {
  title: 'A GPU has fallen off the bus',
  explanation:
    'The driver can no longer reach a GPU over PCIe. The usual reasons are power, heat, or a loose card or riser.',
  hardwareFault: true,
  signatures: [
    ...XID_SIGNATURES['gpu-lost'],
    {
      example: 'NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.',
      says: ['fallen off the bus', 'GPU is lost', 'GpuIsLost', 'GPU_IS_LOST'],
      confidence: 'confirmed',
    },
  ],
  fixes: [
    driverLog,
    reboot(),
    rebootStep(
      'If the GPU is still missing, or is lost again, power the machine off, and check the card’s seating, power cables and cooling',
      'Stops everything on this machine.',
      'sudo poweroff',
    ),
    reportHardware(),
  ],
  verify: 'live',
} satisfies Cause;
