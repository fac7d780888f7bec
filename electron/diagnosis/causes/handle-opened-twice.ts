import { type Cause, programStep } from '../cause';

export default {
  title: 'One handle was opened twice',
  explanation:
    'A serialised CPU tensor can be opened once: its sender hands over the fd and then forgets it. A CUDA IPC handle cannot be opened by its own process, and older drivers let a process open it only once.',
  inOwnTests: 'impossible',
  signatures: [
    {
      example: '  File "multiprocessing/resource_sharer.py", line 143, in _serve\nKeyError: 1',
      says: ['KeyError'],
      within: /resource_sharer\.py.{0,30}_serve/,
      summary: 'A process asked for a shared tensor’s fd after it had been handed over',
    },
  ],
  nextTest:
    'Count how often the same serialised tensor or handle is opened: by how many ranks, and how many times in each.',
  fixes: [
    programStep('Serialise the tensor once for each process that opens it'),
    programStep('Open each handle once, in a process other than its owner, and keep the result'),
  ],
} satisfies Cause;
