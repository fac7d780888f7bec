import type { Cause } from '../cause';
import { hostCheck } from '../checks';
import { expandableSegmentsOff, mayBe, upgrade } from '../fixes/frameworks';
import { jobStep } from '../fixes/steps';

export default {
  title: 'Expandable segments clash with a memory pool',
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
  fixes: (situation) => [
    expandableSegmentsOff(situation),
    jobStep(
      'Or start without --enable-sleep-mode (vLLM) or --enable-memory-saver (sglang)',
      'The server can no longer hand its GPU memory back between uses.',
    ),
    mayBe(situation, 'vllm') && upgrade(situation, 'vllm', 'combines the two (pull request 40812)'),
  ],
  verify: hostCheck,
  sources: ['https://github.com/OpenRLHF/OpenRLHF/issues/1011'],
} satisfies Cause;
