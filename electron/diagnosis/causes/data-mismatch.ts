import { avoidP2p, type Cause, iommuLog } from '../cause';

export default {
  title: 'Shared memory held the wrong bytes',
  explanation:
    'Every call succeeded, but what one process wrote is not what the other read. A job on this path computes wrong answers without any error. Between two GPUs the usual reason is P2P that is advertised but does not work.',
  signatures: [
    {
      example: 'Verification error @ element 1: val = 0.000000, ref = 4.000000',
      says: ['Verification error @ element', 'Out of bounds values'],
      matches: /element|FAILED/,
      alternatives: ['p2p-blocked-iommu-acs', 'bar1-p2p-mapping'],
      summary: 'A copy between two GPUs delivered wrong values',
    },
  ],
  nextTest: '`ipcscope doctor` finds the pairs that corrupt, and reads the IOMMU and ACS settings.',
  fixes: [avoidP2p, iommuLog],
  verify: 'pairs',
  reproduce: 'corrupt',
  sources: ['tinygrad/open-gpu-kernel-modules/issues/18'],
} satisfies Cause;
