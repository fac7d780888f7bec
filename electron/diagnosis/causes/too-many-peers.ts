import { type Cause, setEnvironment } from '../cause';
import type { Situation } from '../suspicion';

function firstEightGpus({ environment, gpus = [] }: Situation): Record<string, string> {
  const visible = environment?.CUDA_VISIBLE_DEVICES?.split(',') ?? [];
  if (visible.length > 8) return { CUDA_VISIBLE_DEVICES: visible.slice(0, 8).join(',') };
  // These indices are NVML's. CUDA's own order puts the fastest GPU first.
  const indices = gpus.length ? gpus.slice(0, 8) : [0, 1, 2, 3, 4, 5, 6, 7];
  return { CUDA_DEVICE_ORDER: 'PCI_BUS_ID', CUDA_VISIBLE_DEVICES: indices.join(',') };
}

export default {
  title: 'A GPU has more peers than it can map',
  explanation:
    'Without NVSwitch a GPU can map eight peers, so a process that sees ten or more GPUs with P2P between them runs out. NCCL_P2P_DISABLE=1 alone is reported not to help.',
  missingFeature: 'always',
  fixes: (situation) =>
    setEnvironment(
      'Show each job at most eight GPUs',
      'A larger job must be split into groups.',
      firstEightGpus(situation),
    ),
  sources: ['NVIDIA/nccl-tests/issues/324'],
} satisfies Cause;
