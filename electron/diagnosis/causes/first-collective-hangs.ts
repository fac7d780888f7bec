import { avoidP2p, type Cause, iommuLog, jobStep, look } from '../cause';

export default {
  title: 'The first exchange between the GPUs hangs',
  explanation:
    'The ranks cannot have diverged this early, so the path between them is at fault: P2P that is advertised and blocked, the network between hosts, or a preloaded library that takes over CUDA’s calls, as those for virtual GPUs do.',
  stallsJob: true,
  nextTest: '`ipcscope doctor` runs a test exchange on every GPU pair, with a deadline and verified bytes.',
  fixes: [
    avoidP2p,
    iommuLog,
    look(
      'See whether a library is preloaded, where the job runs',
      'echo "LD_PRELOAD=${LD_PRELOAD-unset}"; cat /etc/ld.so.preload',
    ),
    jobStep(
      'Over several hosts, start with NCCL_DEBUG=INFO and check which interfaces NCCL chose',
      'The log gets longer.',
    ),
  ],
  verify: 'pairs',
  sources: ['determined-ai/determined/issues/8915', 'Project-HAMi/HAMi/issues/2641'],
} satisfies Cause;
