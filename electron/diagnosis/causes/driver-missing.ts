import { type Cause, giveContainerGpus, look, rebootStep } from '../cause';

export default {
  title: 'There is no usable NVIDIA driver',
  explanation:
    'libcuda.so.1 and libnvidia-ml.so.1 come with the driver, not with CUDA or PyTorch. The driver is not installed, the container was started without GPUs, or the toolkit’s stub was loaded in its place.',
  inLogs: 'unrelated',
  hidesGpus: true,
  signatures: [
    {
      example: 'ImportError: libcuda.so.1: cannot open shared object file: No such file or directory',
      says: ['libcuda.so', 'libnvidia-ml.so'],
      matches: /lib(cuda|nvidia-ml)\.so[.\d]*: cannot open/,
      unless: /Failed to import|NCCL INFO|Could not load dynamic|dlerror/,
    },
    {
      example: 'RuntimeError: Found no NVIDIA driver on your system.',
      says: ['Found no NVIDIA driver', 'NVML Shared Library Not Found', 'could not select device driver'],
      unless: /platform/,
    },
  ],
  fixes: [
    look(
      'See whether the loader finds it, and not in a stubs folder',
      `/sbin/ldconfig -p | grep -E 'libcuda|libnvidia-ml'; echo "$LD_LIBRARY_PATH"`,
    ),
    giveContainerGpus,
    rebootStep(
      'On a host with an NVIDIA GPU, install the distribution’s driver (this is Ubuntu’s command)',
      'Installs a kernel module, which Secure Boot needs signed.',
      'sudo ubuntu-drivers install',
    ),
  ],
  verify: 'host',
} satisfies Cause;
