// Steps on the machine itself that several causes share.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { customAllReduceOff } from './all-reduce';
import {
  fromShell,
  mayBeInContainer,
  podContainer,
  setContainer,
  setEnvironment,
  snippetStep,
  thenRelaunch,
} from './launch';
import { ncclP2pOff } from './nccl';
import { shellQuote } from './quote';
import { jobStep, look, type Purpose, rebootStep, rootStep, testStep } from './steps';

export const testPairs = (): Fix => testStep('Test every GPU pair with verified bytes', 'ipcscope doctor');

/** For two GPUs between which a copy hangs or corrupts. A finding that names them has tested them already. */
export const avoidP2p = (situation: Situation): (Fix | false)[] => [
  !situation.gpus?.length && testPairs(),
  ncclP2pOff(situation),
  ...customAllReduceOff(situation),
];

export const kernelLog = (title: string, pattern: string): Fix =>
  look(title, `sudo dmesg -T | grep -iE '${pattern}' | tail -n 40`, true);

export const iommuLog = (): Fix => kernelLog('Look for IOMMU faults and GPU errors', 'IO_PAGE_FAULT|DMAR|Xid');

export const driverLog = (): Fix => kernelLog('Read what the driver logged', 'NVRM|Xid');

export const reboot = (title = 'Reboot'): Fix => rebootStep(title, 'Stops everything on this machine.', 'sudo reboot');

/** Names the GPUs by index, or else by the bus ids in the kernel's lines. With neither, it resets them all. */
export function gpuReset({ gpus = [], xids = [] }: Situation): string {
  const busIds = xids.flatMap(({ pci = '' }) => (/^[\da-f]{4,8}(:[\da-f]{2}){2}$/i.test(pci) ? [`${pci}.0`] : []));
  const ids = gpus.length ? gpus : [...new Set(busIds)];
  return `sudo nvidia-smi --gpu-reset${ids.length ? ` -i ${ids.join(',')}` : ''}`;
}

/** The driver refuses a reset while any process has the GPU open. */
export const STOP_BEFORE_RESET = 'First stop every job on it and every monitor, such as DCGM, nvitop and ipcscope too.';

export function resetGpus(situation: Situation, title = 'Reset the GPU'): Fix {
  const command = gpuReset(situation);
  const all = command.includes(' -i ') ? '' : ' Without -i INDEX this resets every GPU.';
  return rootStep(title, `${STOP_BEFORE_RESET}${all}`, command);
}

export const reportHardware = (
  title = 'If it happens again, have the hardware checked, and send NVIDIA’s report with it',
): Fix => ({
  ...look(title, 'sudo nvidia-bug-report.sh', true),
  cost: 'Writes nvidia-bug-report.log.gz, which holds host names and serial numbers.',
});

/** sudo has a PATH of its own, which lacks a py-spy that pip installed. */
export const dumpStack = ({ pid }: Situation): Fix | false =>
  pid !== undefined && {
    ...look('See where it is stuck', `sudo env "PATH=$PATH" py-spy dump --native --pid ${pid}`, true),
    cost: 'Needs py-spy, and pauses the rank for a moment.',
  };

/** From this branch on, the name of NVIDIA's package no longer ends with the branch. */
const PLAIN_PACKAGE_SINCE = 580;

export function installFabricManager({ driverVersion }: Situation): Fix {
  const branch = parseInt(driverVersion ?? '');
  const step = (driver: string, names: string, requirement: string) =>
    rootStep(
      `If it is missing or differs, install the one for ${driver}`,
      `It must be upgraded with the driver from then on. ${names}`,
      `sudo apt-get install ${requirement}`,
    );
  if (!branch) {
    return step(
      'exactly the driver’s version',
      `Before driver ${PLAIN_PACKAGE_SINCE}, and in Ubuntu’s own archive, the name ends with the branch: nvidia-fabricmanager-570.`,
      '"nvidia-fabricmanager=$(cat /sys/module/nvidia/version)-*"',
    );
  }
  const plain = branch >= PLAIN_PACKAGE_SINCE;
  return step(
    `driver ${driverVersion}`,
    plain
      ? `This is NVIDIA’s package; Ubuntu’s own is nvidia-fabricmanager-${branch}.`
      : 'The package’s name differs between distributions.',
    shellQuote(`nvidia-fabricmanager${plain ? '' : `-${branch}`}=${driverVersion}-*`),
  );
}

/** Left out for a job that is known to run outside a container. */
export const giveContainerGpus = (situation: Situation): Fix | false =>
  mayBeInContainer(situation) &&
  setContainer(
    situation,
    {
      title: 'In a container, pass in every GPU of the job',
      cost: 'Needs the NVIDIA Container Toolkit. The container can then use each of them.',
    },
    {
      docker: '--gpus all',
      compose: [
        'deploy:',
        '  resources:',
        '    reservations:',
        '      devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]',
      ],
      kubernetes: podContainer(
        'resources:',
        `  limits: { nvidia.com/gpu: ${Math.max(2, situation.gpus?.length ?? 0)} } # all of the job’s GPUs`,
      ),
    },
  );

export const reportBug = (): Fix => ({
  ...look('Send the maintainers a report', 'ipcscope report -o ipcscope-report.md'),
  cost: 'Writes one file, with names and secrets removed. Read it before you post it.',
});

export const driverOption = (purpose: Purpose, file: string, option: string): Fix => ({
  ...snippetStep(purpose, `/etc/modprobe.d/${file}`, [`options nvidia ${option}`]),
  root: true,
  restart: 'reboot',
});

/** Where the driver's libraries are installed. In LD_LIBRARY_PATH, they come before compat folders in ld.so.cache. */
const DRIVER_FOLDERS = [
  '/usr/local/nvidia/lib64',
  '/usr/lib/x86_64-linux-gnu',
  '/usr/lib/aarch64-linux-gnu',
  '/usr/lib64',
];

/** For JavaScript and for grep -E. An empty entry means the working directory. */
const UNWANTED_FOLDER = '/(compat|stubs)(/|$)|^$';

const HOST_LIBCUDA = {
  title: 'If a compat or stubs folder comes first, make the job load the host’s libcuda',
  cost: 'The host’s driver must then be new enough for the job’s CUDA. The job’s other folders are kept.',
};

export function preferHostLibcuda(situation: Situation): Fix {
  const known = situation.environment?.LD_LIBRARY_PATH;
  if (known !== undefined) {
    const kept = known.split(':').filter((folder) => !new RegExp(UNWANTED_FOLDER).test(folder));
    return setEnvironment(situation, HOST_LIBCUDA, {
      LD_LIBRARY_PATH: [...new Set([...kept, ...DRIVER_FOLDERS])].join(':'),
    });
  }
  // The folders are not known, so the shell that starts the job filters its own.
  const folders = `"\${LD_LIBRARY_PATH-}:${DRIVER_FOLDERS.join(':')}"`;
  const setting = `export LD_LIBRARY_PATH="$(printf %s ${folders} | tr : '\\n' | grep -vE '${UNWANTED_FOLDER}' | paste -sd: -)"`;
  return fromShell(situation)
    ? jobStep(HOST_LIBCUDA.title, HOST_LIBCUDA.cost, thenRelaunch(situation, setting))
    : snippetStep(HOST_LIBCUDA, 'a script that starts the job, before the job’s command', [setting]);
}
