import type { Cause } from '../cause';
import { kernelLog } from '../fixes/host';
import { jobStep, look } from '../fixes/steps';

export default {
  title: 'A peer died',
  explanation:
    'One rank exited or was killed while the others still needed it. They then report a broken pipe, a timeout or missing handles. The reason is in the dead rank’s last lines, or in the kernel’s log if it was killed for memory.',
  signatures: [
    {
      example: '  File "cuda_vmm_utils.py", line 690, in _send_fd\nBrokenPipeError: [Errno 32] Broken pipe',
      says: ['Broken pipe', 'BrokenPipe', 'Connection refused', 'Connection reset'],
      within:
        /exchange_posix_fds|_(send|recv)_fd\b|vmm_(utils|common)\.py|Failed to (send|receive) fd|UDS: |fd_exchange|FD broker/,
      role: 'symptom',
      alternatives: ['peer-stalled', 'fd-exchange-across-hosts'],
      summary: 'A peer’s socket closed during the fd exchange',
    },
  ],
  nextTest: 'Start the job with `ipcscope run -- COMMAND`, which notes which rank exits first.',
  fixes: () => [
    kernelLog('See whether the kernel killed it', 'out of memory|oom-kill|segfault|Xid'),
    look('See the last state of each rank', 'ipcscope status'),
    jobStep(
      'Mend what ended that rank, then start the whole job again',
      'The surviving ranks cannot go on without it.',
    ),
  ],
  reproduce: 'crash',
  sources: [],
} satisfies Cause;
