import { type Cause, jobStep, rootStep, STOP_BEFORE_RESET } from '../cause';

const PROFILES = [1, 2, 3, 4, 7].map((slices) => `MIG ${slices}g.`);

export default {
  title: 'MIG instances cannot share memory',
  explanation:
    'MIG instances are isolated from one another by design. They also have their GPU’s bus id, so NCCL mistakes two of them for one GPU.',
  inOwnTests: 'only-alternative',
  signatures: [
    {
      example: 'CUDA_VISIBLE_DEVICES=MIG-4f1c2a9e-0b7d-5c3e-9a41-7d2e8c6b1f05',
      says: ['VISIBLE_DEVICES', 'UUID: MIG-', 'MIG mode', 'MIG device', 'MIG instance', 'nvidia.com/mig', ...PROFILES],
      matches:
        /\bMIG-(GPU-)?[\da-f]{4}|MIG mode\W+(is )?(enabled|on)\b|MIG (device|instance)s?(:| (detected|found))|MIG \dg\.\d|\.com\/mig-\d/i,
      unless: /\bno MIG/i,
      role: 'hint',
    },
  ],
  nextTest: '`nvidia-smi -L` lists MIG instances, if there are any.',
  fixes: ({ gpus = [] }) => [
    jobStep('Run the job on whole GPUs, or on one instance without tensor parallelism', 'The model must fit.'),
    rootStep(
      'Or turn MIG off',
      `Destroys the instances, and may reset the GPU. ${STOP_BEFORE_RESET}`,
      `sudo nvidia-smi${gpus.length ? ` -i ${gpus.join(',')}` : ''} -mig 0`,
    ),
  ],
  verify: 'host',
  sources: ['NVIDIA/nccl/issues/1716'],
} satisfies Cause;
