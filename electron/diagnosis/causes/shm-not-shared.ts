import type { Cause } from '../cause';
import { liveCheck } from '../checks';
import { setContainer } from '../fixes/launch';
import { look } from '../fixes/steps';
import { OPENING_IPC_HANDLE } from '../logs/signature';

export default {
  title: 'The two processes have different /dev/shm',
  explanation:
    'Opening a CUDA IPC handle needs files in the exporter’s /dev/shm. Two containers each have their own unless told otherwise, and a volume mounted there hides the shared one even when they share an IPC namespace.',
  signatures: [
    {
      example:
        '  File "storage.py", line 1457, in _new_shared_cuda\ntorch.AcceleratorError: CUDA error: mapping of buffer object failed',
      cuda: [205],
      within: OPENING_IPC_HANDLE,
      alternatives: ['bar1-p2p-mapping'],
    },
    {
      example:
        'NCCL WARN Error while attaching to shared memory segment /dev/shm/nccl-Ab3xYz (size 9637888), error: No such file or directory (2)',
      says: ['attaching to shared memory'],
      confidence: 'possible',
      alternatives: ['cumem-host-numa', 'shm-too-small'],
    },
  ],
  nextTest: 'Run `stat -c %d /dev/shm` beside each process: different numbers settle it.',
  fixes: (situation) => [
    look('Run this beside each process: the numbers must be the same', 'stat -c %d /dev/shm'),
    setContainer(
      situation,
      {
        title: 'Give both the same /dev/shm, and mount nothing else there',
        cost: 'Each can read the other’s shared memory, and with the host’s, that of every process there.',
      },
      { docker: '--ipc host', compose: ['ipc: host'], kubernetes: ['hostIPC: true'] },
    ),
  ],
  verify: liveCheck,
  sources: ['https://github.com/LMCache/LMCache/issues/4394'],
} satisfies Cause;
