import type { Cause } from '../cause';
import { jobStep, setEnvironment } from '../fixes';

export default {
  title: 'The ranks made different collective calls',
  explanation:
    'Every rank of a group must make the same collectives, in the same order and of the same size. A branch that depends on one rank’s own data or clock leaves the ranks waiting for one another in different calls.',
  blames: 'peer',
  stallsJob: true,
  signatures: [
    {
      example: 'RuntimeError: Detected mismatch between collectives on ranks.',
      says: ['mismatch between collectives', 'collective mismatch'],
      confidence: 'confirmed',
    },
  ],
  nextTest: 'Start the job with TORCH_DISTRIBUTED_DEBUG=DETAIL, which stops at the first collective that differs.',
  fixes: (situation) => [
    setEnvironment(
      situation,
      { title: 'Have PyTorch compare each collective between the ranks', cost: 'Every collective is slower.' },
      { TORCH_DISTRIBUTED_DEBUG: 'DETAIL' },
    ),
    jobStep('Let one rank decide whether a collective runs, and broadcast that decision', 'A change to the program.'),
  ],
  sources: ['https://github.com/sgl-project/sglang/issues/22607'],
} satisfies Cause;
