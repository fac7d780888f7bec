import { type Cause, fixesFor, memoryPoolOff, upgradeFor } from '../cause';

const bytes = (size = '') => parseFloat(size) * 1024 ** ('KMG'.indexOf(size.at(-3) ?? ' ') + 1);

export default {
  title: 'vLLM mistook a failed FABRIC query for a failed allocation',
  explanation:
    'In sleep mode, vLLM 0.16 asks the driver whether FABRIC handles are supported. An older driver does not know that attribute and returns “invalid argument”, and vLLM then reports running out of memory on a GPU that is mostly free.',
  signatures: [
    {
      example: 'CUDA Error: invalid argument at /workspace/csrc/cumem_allocator.cpp:119',
      says: ['cumem_allocator', 'FABRIC_SUPPORTED'],
      cuda: [1],
    },
    {
      example:
        'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB. GPU 0 has a total capacity of 79.11 GiB of which 70.20 GiB is free.',
      says: ['out of memory'],
      matches:
        /allocate (?<asked>[\d.]+ [KMG]iB).{0,40}capaci?ty of (?<total>[\d.]+ [KMG]iB) of which (?<free>[\d.]+ [KMG]iB) is free/,
      unless: /iB allowed/,
      when: ({ asked, total, free }) => bytes(free) > bytes(total) / 2 && bytes(asked) < bytes(free) / 2,
      confidence: 'possible',
      summary: 'A small allocation failed on a GPU that is mostly free, so the GPU is not really out of memory',
    },
  ],
  nextTest: 'Start vLLM without --enable-sleep-mode. If the error disappears, this was the cause.',
  fixes: [
    memoryPoolOff('vllm'),
    (situation) => fixesFor(upgradeFor('fabric-query'), { ...situation, framework: 'vllm' }),
  ],
  sources: ['vllm-project/vllm/issues/35612'],
} satisfies Cause;
