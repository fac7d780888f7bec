import { type Cause, cuMemHostOff } from '../cause';

export default {
  title: 'NCCL’s shared host buffers need peer access that these GPUs lack',
  explanation:
    'NCCL 2.27 allocates its shared-memory transport through the cuMem API, and granting another GPU access to it fails on GPUs without peer access. The job itself does not need P2P.',
  fixes: [cuMemHostOff],
} satisfies Cause;
