import {
  type Cause,
  inContainer,
  look,
  mayBeInContainer,
  onlyIf,
  podContainer,
  rootStep,
  setContainer,
  setEnvironment,
} from '../cause';

export default {
  title: '/dev/shm is too small or full',
  explanation:
    'NCCL and PyTorch keep buffers in /dev/shm. A container gets 64 MiB by default, which a few ranks use up, and killed jobs can leave files behind.',
  signatures: [
    {
      example: 'NCCL WARN Error while creating shared memory segment /dev/shm/nccl-Ab3xYz (size 9637888)',
      says: ['creating shared memory segment', 'failed to extend /dev/shm'],
      unless: /Permission denied|Read-only/i,
    },
    {
      example:
        'ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).',
      says: ['insufficient shared memory', 'workers are out of shared memory'],
    },
    {
      example: 'Caught signal 7 (Bus error: nonexistent physical address)',
      says: ['Bus error', 'signal SIGBUS', '(SIGBUS)'],
      unless: /PCIe Bus Error|D-?Bus/i,
      role: 'symptom',
      confidence: 'possible',
      summary: 'A process was killed by a bus error, as when it writes to shared memory that /dev/shm has no room for',
    },
  ],
  nextTest: 'Watch `df -h /dev/shm` where the job runs, while it starts.',
  fixes: [
    look('See how full it is, where the job runs', 'df -h /dev/shm; ls -lhS /dev/shm | head'),
    ({ launch }) =>
      launch?.shell === true &&
      setEnvironment(
        'If you cannot start the container again, keep NCCL from using /dev/shm',
        'GPUs without P2P then talk through sockets, which is much slower. PyTorch’s data loaders still need /dev/shm.',
        { NCCL_SHM_DISABLE: '1' },
      ),
    onlyIf(
      mayBeInContainer,
      setContainer(
        'In a container, give /dev/shm 16 GiB',
        'Only what is used counts, against the container’s memory.',
        {
          docker: '--shm-size 16g',
          compose: ['shm_size: 16gb'],
          kubernetes: [
            ...podContainer('volumeMounts: [{ name: shm, mountPath: /dev/shm }]'),
            'volumes:',
            '  - { name: shm, emptyDir: { medium: Memory, sizeLimit: 16Gi } }',
          ],
        },
      ),
    ),
    (situation) =>
      !inContainer(situation) &&
      rootStep(
        'On a host, let /dev/shm take half of memory, until the next boot',
        'Only what is used takes memory.',
        'sudo mount -o remount,size=50% /dev/shm',
      ),
  ],
  verify: 'host',
  sources: ['NVIDIA/nccl/issues/342'],
} satisfies Cause;
