import { type Cause, expandableSegmentsOff, rebootStep } from '../cause';

export default {
  title: 'The kernel has no pidfd_getfd',
  explanation:
    'PyTorch shares expandable segments by pidfd_getfd, which came with Linux 5.6. A container uses its host’s kernel, so a newer image does not help.',
  inLogs: 'optional',
  missingFeature: 'always',
  signatures: [
    {
      example:
        'RuntimeError: The kernel on this machine does not support the pidfd_getfd syscall needed to use IPC for CUDA tensors when expandable_segments:True is set.',
      says: ['pidfd_getfd', 'pidfd_open'],
      matches: /not support the/i,
      confidence: 'confirmed',
    },
  ],
  fixes: [
    expandableSegmentsOff,
    rebootStep('Install Linux 5.6 or later on the host', 'The NVIDIA module must be built again for the new kernel.'),
  ],
  verify: 'pidfd-exchange',
  sources: ['alibaba/ROLL/issues/408'],
} satisfies Cause;
