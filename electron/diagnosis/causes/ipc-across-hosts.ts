import { type Cause, customAllReduceOff, jobStep, look } from '../cause';

export default {
  title: 'A CUDA IPC handle was opened on another host',
  explanation:
    'A legacy IPC handle is valid only on the host that made it. Code that assumes a fixed number of ranks on each host, as DeepEP does with eight, sends such handles to another host when a host has fewer GPUs. So does a weight update by handle from a trainer that runs elsewhere.',
  acrossHosts: 'only',
  inOwnTests: 'impossible',
  nextTest:
    'Run `cat /proc/sys/kernel/random/boot_id` where each of the two processes runs: different answers confirm it.',
  fixes: [
    look('Run this where each process runs: the lines must be the same', 'cat /proc/sys/kernel/random/boot_id'),
    jobStep(
      'Place the processes that share handles on one host',
      'Between hosts, use NCCL or a build that shares by FABRIC handles.',
    ),
    customAllReduceOff,
  ],
  sources: ['sgl-project/sglang/issues/26196'],
} satisfies Cause;
