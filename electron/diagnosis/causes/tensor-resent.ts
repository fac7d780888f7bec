import { type Cause, jobStep, programStep } from '../cause';

export default {
  title: 'A tensor that was received from another process was sent again',
  explanation:
    'Only the process that allocated GPU memory can make a handle for it. A process that has only opened it cannot send it to any process, not even to its owner.',
  blames: 'reporter',
  signatures: [
    {
      example:
        'RuntimeError: Attempted to send CUDA tensor received from another process; this is not currently supported.',
      says: ['received from another process'],
      confidence: 'confirmed',
    },
  ],
  fixes: [
    jobStep(
      'Send tensor.clone() in place of the received tensor',
      'One more copy on the GPU, which the sender must keep alive.',
    ),
    programStep('Or have its owner send it to each process that needs it'),
  ],
} satisfies Cause;
