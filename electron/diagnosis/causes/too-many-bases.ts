import { assuming, type Cause, customAllReduceOff, expandableSegmentsOff, fewerCudaGraphs } from '../cause';

export default {
  title: 'A rank has too many allocations to share',
  explanation:
    'sglang shares at most 4096 allocations for each rank. With expandable segments, the inputs of the captured CUDA graphs were spread over more allocations than that.',
  blames: 'reporter',
  signatures: [
    {
      example: 'RuntimeError: Too many VMM bases to share: 5120 > 4096',
      says: ['Too many VMM bases'],
      confidence: 'confirmed',
    },
  ],
  fixes: [fewerCudaGraphs, expandableSegmentsOff, assuming('sglang', customAllReduceOff)],
} satisfies Cause;
