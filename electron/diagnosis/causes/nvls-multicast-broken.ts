import { type Cause, customAllReduceOff, nvlsOff, programStep, reboot, rootStep, STOP_BEFORE_RESET } from '../cause';

const OUT_OF_SLOTS = /error 2\b|out of memory/;

export default {
  title: 'NVLink multicast (NVLS) does not work',
  explanation:
    'The GPUs advertise multicast, but binding memory to it fails. Usually the fabric manager was restarted without a GPU reset, and the two no longer agree on the switches’ state. Two GPUs often work where three fail.',
  inLogs: 'optional',
  signatures: [
    {
      example: 'NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 401',
      says: ['Failed to bind NVLink SHARP'],
      unless: OUT_OF_SLOTS,
      confidence: 'confirmed',
    },
    {
      example: "Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 2 'out of memory'.",
      says: ['Failed to bind NVLink SHARP'],
      matches: OUT_OF_SLOTS,
      summary:
        'The NVSwitch has no multicast slot left, as when a job makes many communicators; the fabric itself works',
      situation: () => ({ multicastFull: true }),
    },
  ],
  nextTest:
    'Start the job with NVLS off: sglang without --enable-nccl-nvls and --enable-symm-mem, any other program with NCCL_NVLS_ENABLE=0. `ipcscope doctor` checks the fabric manager.',
  fixes: ({ multicastFull }) => [
    nvlsOff,
    customAllReduceOff,
    multicastFull
      ? programStep('Or make fewer communicators, and destroy those that are no longer used')
      : rootStep(
          'Reset the GPUs while the fabric manager is stopped',
          `Resets every GPU of this machine. ${STOP_BEFORE_RESET}`,
          `sudo systemctl stop nvidia-fabricmanager\nsudo nvidia-smi --gpu-reset\nsudo systemctl start nvidia-fabricmanager`,
        ),
    !multicastFull && reboot('Or reboot'),
  ],
  sources: ['NVIDIA/nccl/issues/1488', 'aarora79/agentic-coding-harness-benchmarks/pull/173'],
} satisfies Cause;
