import { type Cause, NOTHING_EXPORTS } from '../cause';

export default {
  title: 'A harmless fallback',
  explanation:
    'The program tried a faster or newer way, found that this machine lacks it, and continued with another. The message looks like an error, but nothing failed.',
  signatures: [
    {
      example:
        'FABRIC handle export failed on rank 0; falling back to POSIX fd transport: cuMemExportToShareableHandle(FABRIC): CUresult.CUDA_ERROR_INVALID_VALUE',
      says: ['FABRIC handle export failed', 'falling back to POSIX', 'FABRIC backing unavailable'],
      unless: NOTHING_EXPORTS,
      summary: 'FABRIC handles were not available, so POSIX fds were used, as is usual on one host',
    },
    {
      example: 'Custom allreduce is disabled because your platform lacks GPU P2P capability or P2P test failed.',
      says: ['Custom allreduce is disabled', 'Custom all-reduce is disabled'],
      summary: 'Custom all-reduce was turned off, and NCCL does its work',
    },
    {
      example: "Skipping P2P check and trusting the driver's P2P report.",
      says: ['Skipping P2P check'],
      summary: 'vLLM trusted the driver on P2P without testing it',
    },
    {
      example: 'get_mempolicy: Operation not permitted',
      says: ['_mempolicy', 'mbind: '],
      matches: /not permitted/i,
      summary: 'The container does not allow NUMA placement, which has nothing to do with sharing GPU memory',
    },
    {
      example:
        'NCCL INFO cuMem host allocations do not appear to be working; falling back to a /dev/shm/ based implementation.',
      says: ['cuMem host allocations do not'],
      summary: 'NCCL used /dev/shm for its host buffers',
    },
    {
      example: 'NCCL INFO P2P is disabled between connected GPUs 1 and 0.',
      says: ['P2P is disabled between', 'for some device pairs'],
      unless: /^(?!.*NCCL INFO).*NVLINK connected/,
      summary: 'Two GPUs have no P2P, so their traffic goes through host memory',
    },
    {
      example: 'cuMemCreate with FABRIC failed: CUDA_ERROR_INVALID_VALUE, retrying with a file descriptor',
      says: ['falling back', 'fall back to', 'fallback to', 'retrying with'],
      cuda: [1, 800, 801],
      matches: /FABRIC|multicast/i,
      summary: 'A FABRIC or multicast allocation was declined, and an ordinary one was used',
    },
    {
      example: '  File "multiprocessing/resource_tracker.py", line 239, in main\nKeyError: \'/psm_0a1b2c3d\'',
      says: ["KeyError: '/psm_", "KeyError: '/mp-"],
      summary: 'Python’s resource tracker found that a segment had already been removed',
    },
    {
      example: 'ras/client_support.cc:160 NCCL WARN Call to bind failed: Address already in use',
      says: ['ras/client_support'],
      summary: 'NCCL’s status port was taken by another job, which does not affect this one',
    },
  ],
  fixes: [],
  sources: ['sgl-project/sglang/pull/29621', 'vllm-project/vllm/issues/24016'],
} satisfies Cause;
