import type { Cause } from '../cause';
import { customAllReduceOff, expandableSegmentsOff } from '../fixes/frameworks';
import { addFlags } from '../fixes/launch';

export default {
  title: 'A rank has too many allocations to share',
  explanation:
    'sglang shares at most 4096 allocations for each rank. With expandable segments, the inputs of the captured CUDA graphs lay in more than that.',
  signatures: [
    {
      example: 'RuntimeError: Too many VMM bases to share: 5120 > 4096',
      says: ['Too many VMM bases'],
      confidence: 'confirmed',
    },
  ],
  fixes: (situation) => [
    addFlags(
      situation,
      { title: 'Capture fewer CUDA graphs', cost: 'Larger batches run without a graph, and more slowly.' },
      ['--cuda-graph-max-bs', '32'],
    ),
    expandableSegmentsOff(situation),
    customAllReduceOff(situation),
  ],
  sources: [],
} satisfies Cause;
