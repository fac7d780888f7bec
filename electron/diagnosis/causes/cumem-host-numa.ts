import { type Cause, cuMemHostOff, rebootStep } from '../cause';

export default {
  title: 'NCCL could not allocate host memory on a GPU’s NUMA node',
  explanation:
    'A GPU belongs to a NUMA node that has no memory or no CPU. NCCL’s cuMem host allocation then works for some ranks only, and the others try to open a /dev/shm file with a garbled name. A larger /dev/shm does not help.',
  signatures: [
    {
      example:
        'Error while attaching to shared memory segment /dev/shm/nccl-Ќ (size 0), error: No such file or directory (2)',
      says: ['attaching to shared memory'],
      matches: /\(size 0\)|nccl-(?![A-Za-z0-9]{6}\b|shm-)/,
      alternatives: ['shm-not-shared'],
    },
    {
      example: 'NCCL WARN cuMemCreate with CU_MEM_LOCATION_TYPE_HOST_NUMA failed: invalid argument',
      says: ['HOST_NUMA'],
      cuda: [1],
      confidence: 'possible',
    },
    {
      example: '!!!!!!! Segfault encountered !!!!!!!\n  File "misc/cudawrap.cc", line 92, in ncclCuMemHostEnable()',
      says: ['ncclCuMemHostEnable'],
      inFrames: true,
      summary: 'NCCL crashed in the driver while it tested cuMem host memory',
    },
  ],
  nextTest: '`ipcscope doctor` checks that each GPU’s NUMA node has memory and CPUs.',
  fixes: [
    cuMemHostOff,
    rebootStep(
      'Fill the empty memory channels, or set one NUMA node per socket (NPS1) in firmware',
      'Needs the firmware’s setup or new memory, and changes memory locality for every job.',
    ),
  ],
  verify: 'host',
  sources: ['NVIDIA/nccl/pull/2059'],
} satisfies Cause;
