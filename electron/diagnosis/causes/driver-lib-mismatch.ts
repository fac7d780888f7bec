import { type Cause, look, preferHostLibcuda, reboot, rebootStep } from '../cause';

export default {
  title: 'The driver’s libraries do not match its kernel module',
  explanation:
    'libcuda and NVML must have the version of the loaded kernel module. They differ after a driver upgrade without a reboot, or when an image’s compat library is found before the host’s. The compat library does not work on GeForce cards.',
  signatures: [
    {
      example: 'Failed to initialize NVML: Driver/library version mismatch',
      says: [
        'library version mismatch',
        'LibRmVersionMismatch',
        'LIB_RM_VERSION_MISMATCH',
        'NVRM: API mismatch',
        'RM has detected an NVML',
      ],
      confidence: 'confirmed',
    },
    {
      example: 'RuntimeError: The NVIDIA driver on your system is too old (found version 11040).',
      says: ['driver on your system is too old'],
      summary: 'The driver is older than this CUDA runtime needs',
    },
  ],
  nextTest: '`ipcscope doctor` compares the kernel module with the libraries.',
  fixes: [
    look(
      'Compare the module with the libraries, where the job runs',
      "cat /proc/driver/nvidia/version; /sbin/ldconfig -p | grep -E 'libcuda|libnvidia-ml'",
    ),
    preferHostLibcuda,
    reboot('If the driver was upgraded since the last boot, reboot'),
    rebootStep(
      'Otherwise upgrade the host’s driver to one that supports the job’s CUDA',
      'Affects every GPU job on this machine. CUDA 13 needs driver 580 or later.',
    ),
  ],
  verify: 'host',
  sources: ['gpustack/gpustack/issues/4678', 'NVIDIA/nvidia-container-toolkit/issues/394'],
} satisfies Cause;
