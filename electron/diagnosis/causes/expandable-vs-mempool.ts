import { type Cause, expandableSegmentsOff, memoryPoolOff, upgradeFor } from '../cause';

export default {
  title: 'Expandable segments conflict with a memory pool',
  explanation:
    'vLLM’s sleep mode and sglang’s memory saver keep GPU memory in a pool of their own, which PyTorch cannot combine with expandable segments.',
  signatures: [
    {
      example: 'AssertionError: Expandable segments are not compatible with memory pool.',
      says: ['expandable segments', 'expandable_segments'],
      matches:
        /(not |in)compatible with (the )?(memory ?pool|mempool)|(MemPool|MemorySaver).{0,60}(n't|not) .{0,20}support|MemorySaver is disabled/i,
      unless: /temporarily/i,
      confidence: 'confirmed',
    },
  ],
  fixes: [expandableSegmentsOff, memoryPoolOff('vllm', 'sglang'), upgradeFor('pool-with-expandable')],
  verify: 'host',
  sources: ['OpenRLHF/OpenRLHF/issues/1011'],
} satisfies Cause;
