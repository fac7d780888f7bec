import type { Cause } from '../cause';
import { installFabricManager, look, rootStep } from '../fixes';

export default {
  title: 'The NVSwitch fabric manager is not ready',
  explanation:
    'On a machine with NVSwitch, CUDA does not start until the fabric manager has set the switches up. It is not installed, not running, still starting, or of another version than the driver.',
  signatures: [
    {
      example:
        "fabric manager NVIDIA GPU driver interface version 550.54.15 don't match with driver version 550.90.07.",
      says: ['driver interface version'],
      matches: /n.t match/,
      confidence: 'confirmed',
    },
  ],
  fixes: (situation) => [
    look(
      'See why it is not running',
      'systemctl status --no-pager nvidia-fabricmanager; nv-fabricmanager --version; cat /proc/driver/nvidia/version',
    ),
    rootStep(
      'Start it, now and at every boot',
      'Takes up to a minute.',
      'sudo systemctl enable --now nvidia-fabricmanager',
    ),
    installFabricManager(situation),
  ],
  verify: 'host',
  sources: ['https://github.com/gpustack/gpustack/issues/1254'],
} satisfies Cause;
