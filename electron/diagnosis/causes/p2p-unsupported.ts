import { type Cause, customAllReduceOff, look, ncclP2pOff } from '../cause';

export default {
  title: 'These GPUs have no peer access',
  explanation:
    'GeForce cards, and GPUs on some PCIe layouts, cannot map one another’s memory. That is normal, and NCCL uses host memory instead. It is a fault only for code that needs P2P, such as custom all-reduce or DeepEP.',
  inLogs: 'optional',
  missingFeature: 'unless-advertised',
  nextTest: '`ipcscope doctor` shows which pairs have P2P.',
  fixes: [
    customAllReduceOff,
    look('Or keep the job to GPUs that have P2P with one another', 'nvidia-smi topo -p2p r'),
    ncclP2pOff,
  ],
  verify: 'pairs',
  sources: ['sgl-project/sglang/issues/4814'],
} satisfies Cause;
