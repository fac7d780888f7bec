import { type Cause, look, rootStep, shellQuote } from '../cause';

/** From this branch on, the name of NVIDIA's package no longer ends with the branch. */
const PLAIN_PACKAGE_SINCE = 580;

const install = (driver: string, names: string, requirement: string) =>
  rootStep(
    `If it is missing or differs, install the one for ${driver}`,
    `It must be upgraded with the driver from then on. ${names}`,
    `sudo apt-get install ${requirement}`,
  );

function installFor(driverVersion = '') {
  const branch = parseInt(driverVersion);
  if (!branch) {
    return install(
      'exactly the driver’s version',
      `Before driver ${PLAIN_PACKAGE_SINCE}, and in Ubuntu’s own archive, the name ends with the branch: nvidia-fabricmanager-570.`,
      '"nvidia-fabricmanager=$(cat /sys/module/nvidia/version)-*"',
    );
  }
  const plain = branch >= PLAIN_PACKAGE_SINCE;
  return install(
    `driver ${driverVersion}`,
    plain
      ? `This is NVIDIA’s package; Ubuntu’s own is nvidia-fabricmanager-${branch}.`
      : 'The package’s name differs between distributions.',
    shellQuote(`nvidia-fabricmanager${plain ? '' : `-${branch}`}=${driverVersion}-*`),
  );
}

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
  fixes: [
    look(
      'See why it is not running',
      'systemctl status --no-pager nvidia-fabricmanager; nv-fabricmanager --version; cat /proc/driver/nvidia/version',
    ),
    rootStep(
      'Start it, now and at every boot',
      'Takes up to a minute.',
      'sudo systemctl enable --now nvidia-fabricmanager',
    ),
    ({ driverVersion }) => installFor(driverVersion),
  ],
  verify: 'host',
  sources: ['gpustack/gpustack/issues/1254'],
} satisfies Cause;
