import type { Cause } from '../cause';
import { ncclP2pOff } from '../fixes/frameworks';
import { giveContainerGpus } from '../fixes/host';
import { jobStep, look } from '../fixes/steps';

export default {
  title: 'The importer cannot see the exporter’s GPU',
  explanation:
    'To map a peer’s memory, a process must be able to open the GPU that holds it. A container or a scheduler that gives each rank only its own GPU prevents that.',
  signatures: [
    {
      example: "transport/p2p.cc:275 NCCL WARN Cuda failure 101 'invalid device ordinal'",
      says: ['p2p.cc:', 'ImportFromShareableHandle'],
      cuda: [101],
      alternatives: ['p2p-unsupported', 'import-failed'],
    },
    {
      example: 'NCCL WARN failed to open CUDA IPC handle : 1 invalid argument',
      cuda: [1],
      matches: /open (CUDA )?IPC (mem(ory)? )?handle|IpcOpenMemHandle/i,
      alternatives: ['pid-namespace-split', 'ipc-open-refused'],
    },
    {
      example:
        '  File "reductions.py", line 181, in rebuild_cuda_tensor\nRuntimeError: CUDA error: invalid device ordinal',
      cuda: [101],
      within: /_new_shared_cuda|rebuild_cuda_tensor/,
      alternatives: ['ipc-open-refused'],
    },
    {
      example: "Cuda failure 101 'invalid device ordinal'",
      says: ['Cuda failure'],
      cuda: [101],
      confidence: 'possible',
      alternatives: ['p2p-unsupported'],
    },
  ],
  nextTest: 'Run `nvidia-smi -L` beside each rank: every one must list the others’ GPUs.',
  fixes: (situation) => [
    look(
      'Run this beside each rank: every one must list the others’ GPUs',
      'nvidia-smi -L; echo "CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-unset}"',
    ),
    jobStep(
      'Give all ranks the same CUDA_VISIBLE_DEVICES (in Slurm, --gpus-per-node and no --gpus-per-task), and choose the GPU by local rank',
      'Ranks can then reach one another’s GPUs.',
    ),
    giveContainerGpus(situation),
    ncclP2pOff(situation),
  ],
  sources: ['https://github.com/NVIDIA/nccl/issues/1948'],
} satisfies Cause;
