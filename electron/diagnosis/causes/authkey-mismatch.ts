import { type Cause, jobStep, snippetStep } from '../cause';

export default {
  title: 'The two processes have different multiprocessing keys',
  explanation:
    'PyTorch shares a CPU tensor through an fd, which the receiver fetches from the sender with Python’s multiprocessing key. Only a parent and its children have the same key, so a trainer and a server that were started separately refuse each other.',
  signatures: [
    {
      example: 'multiprocessing.context.AuthenticationError: digest sent was rejected',
      says: ['digest sent was rejected', 'digest received was wrong'],
      // Any connection of multiprocessing can give this.
      when: (_, above) =>
        !above.some((line) => line.startsWith('File "')) ||
        above.some((line) => /resource_sharer|reductions/.test(line)),
      confidence: 'confirmed',
    },
  ],
  fixes: [
    jobStep(
      'Move each tensor to the GPU before it is serialised',
      'A CUDA handle needs no key, but the tensor takes GPU memory.',
    ),
    snippetStep(
      'Or give both the same key, from a variable that you set for both',
      'Whoever knows the key can fetch the tensors.',
      'both programs, before they share a tensor',
      ['import multiprocessing, os', 'multiprocessing.current_process().authkey = os.environb[b"SHARING_KEY"]'],
    ),
  ],
} satisfies Cause;
