import { type Cause, driverLog, giveContainerGpus, look, rootStep } from '../cause';

export default {
  title: 'The driver finds no GPU',
  explanation:
    'The driver’s library is there, but its kernel module is not loaded, the device files cannot be opened, or CUDA_VISIBLE_DEVICES hides every GPU.',
  inLogs: 'unrelated',
  dependsOnShell: true,
  hidesGpus: true,
  oftenSymptom: true,
  signatures: [
    {
      example: 'RuntimeError: No CUDA GPUs are available',
      says: [
        'No CUDA GPUs are available',
        'communicate with the NVIDIA driver',
        'Driver Not Loaded',
        'DriverNotLoaded',
      ],
      role: 'symptom',
    },
  ],
  fixes: [
    look(
      'See what is visible, where the job runs',
      'nvidia-smi -L; ls -l /dev/nvidia*; echo "CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-unset}"',
    ),
    giveContainerGpus,
    rootStep(
      'Load the kernel module',
      'Fails if it was not built for this kernel, or is not signed under Secure Boot.',
      'sudo modprobe -a nvidia nvidia_uvm',
      'none',
    ),
    driverLog,
  ],
  verify: 'host',
} satisfies Cause;
