import type { Cause } from '../cause';
import { jobStep } from '../fixes/steps';
import { OPENING_IPC_HANDLE } from '../logs/signature';

export default {
  title: 'The process that shared a tensor exited too early',
  explanation:
    'A shared CUDA tensor lives in its producer’s memory, so the producer must outlive every consumer’s use of it. After another error, this message is only a result of the job going down.',
  signatures: [
    {
      example:
        '[W CudaIPCTypes.cpp:16] Producer process has been terminated before all shared CUDA tensors released. See Note [Sharing CUDA tensors]',
      says: ['Producer process has been terminated', 'before all shared CUDA tensors'],
      role: 'symptom',
    },
    {
      example: 'RuntimeError: pidfd_open: No such process',
      says: ['pidfd_getfd', 'pidfd_open'],
      matches: /No such process|errno[ :=]*3\b|ESRCH/i,
      role: 'symptom',
      alternatives: ['pid-namespace-split'],
    },
    {
      example:
        '  File "storage.py", line 1457, in _new_shared_cuda\nRuntimeError: unable to open shared memory object </torch_811_3141_0> in read-write mode: No such file or directory (2)',
      says: ['unable to open shared memory object'],
      matches: /No such file/,
      within: OPENING_IPC_HANDLE,
      confidence: 'possible',
      alternatives: ['shm-not-shared'],
    },
  ],
  nextTest: 'Check with `ipcscope status` whether the producer is still alive when the error comes.',
  fixes: () => [
    jobStep(
      'Delete received tensors in each consumer, and have the producer wait for that before it exits',
      'A change to the program: an Event or a join.',
    ),
    jobStep(
      'Or let each worker own its tensors: send CPU copies, or clone on receipt',
      'One more copy of each tensor.',
    ),
  ],
  sources: ['https://github.com/Lucaslab-Berkeley/Leopard-EM/pull/72'],
} satisfies Cause;
