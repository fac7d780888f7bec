import { type Cause, programStep, setEnvironment } from '../cause';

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
  fixes: [
    setEnvironment('Have PyTorch compare each collective between the ranks', 'Every collective is slower.', {
      TORCH_DISTRIBUTED_DEBUG: 'DETAIL',
    }),
    programStep('Let one rank decide whether a collective runs, and broadcast that decision'),
  ],
  sources: ['sgl-project/sglang/issues/22607'],
} satisfies Cause;
