// Steps on the machine itself that several causes share.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { customAllReduceOff } from './all-reduce';
import { fromShell, mayBeInContainer, podContainer, setContainer, setEnvironment, thenRelaunch } from './launch';
import { ncclP2pOff } from './nccl';
import { jobStep, look, onlyIf, rebootStep, rootStep, snippetStep, type Steps, testStep } from './steps';

export const testPairs = testStep('Test every GPU pair with verified bytes', 'ipcscope doctor');

/** For two GPUs between which a copy hangs or corrupts. A finding that names them has tested them already. */
export const avoidP2p = [onlyIf(({ gpus }) => !gpus?.length, testPairs), ncclP2pOff, customAllReduceOff];

export const kernelLog = (title: string, pattern: string): Fix =>
  look(title, `sudo dmesg -T | grep -iE '${pattern}' | tail -n 40`);

export const iommuLog = kernelLog('Look for IOMMU faults and GPU errors', 'IO_PAGE_FAULT|DMAR|Xid');

export const driverLog = kernelLog('Read what the driver logged', 'NVRM|Xid');

export const reboot = (title = 'Reboot'): Fix => rebootStep(title, 'Stops everything on this machine.', 'sudo reboot');

/** The driver refuses a reset while any process has the GPU open. */
export const STOP_BEFORE_RESET = 'First stop every job on it and every monitor, such as DCGM, nvitop and ipcscope too.';

/** Names the GPUs by index, or else by the bus ids in the kernel's lines. With neither, it resets them all. */
export function resetGpus({ gpus = [], xids = [] }: Situation, title = 'Reset the GPU'): Fix {
  const busIds = xids.flatMap(({ pci = '' }) => (/^[\da-f]{4,8}(:[\da-f]{2}){2}$/i.test(pci) ? [`${pci}.0`] : []));
  const ids = (gpus.length ? gpus : [...new Set(busIds)]).join(',');
  const all = ids ? '' : ' Without -i INDEX this resets every GPU.';
  return rootStep(title, `${STOP_BEFORE_RESET}${all}`, `sudo nvidia-smi --gpu-reset${ids && ` -i ${ids}`}`);
}

export const reportHardware = (title = 'If it happens again, have the hardware checked') =>
  look(
    `${title}, and send NVIDIA’s report with it`,
    'sudo nvidia-bug-report.sh',
    'Writes nvidia-bug-report.log.gz, which holds host names and serial numbers.',
  );

/** Left out for a job that is known to run outside a container. */
export const giveContainerGpus = onlyIf(mayBeInContainer, ({ gpus = [] }) =>
  setContainer(
    'In a container, pass in every GPU of the job',
    'Needs the NVIDIA Container Toolkit. The container can then use each of them.',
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
        `  limits: { nvidia.com/gpu: ${Math.max(2, gpus.length)} } # all of the job’s GPUs`,
      ),
    },
  ),
);

export const reportBug = look(
  'Send the maintainers a report',
  'ipcscope report -o ipcscope-report.md',
  'Writes one file, with names and secrets removed. Read it before you post it.',
);

export const driverOption = (title: string, cost: string, file: string, option: string): Fix => ({
  ...snippetStep(title, cost, `/etc/modprobe.d/${file}`, [`options nvidia ${option}`]),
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

export function preferHostLibcuda(situation: Situation): Steps {
  const title = 'If a compat or stubs folder comes first, make the job load the host’s libcuda';
  const cost = 'The host’s driver must then be new enough for the job’s CUDA. The job’s other folders are kept.';
  const known = situation.environment?.LD_LIBRARY_PATH;
  if (known !== undefined) {
    const kept = known.split(':').filter((folder) => !new RegExp(UNWANTED_FOLDER).test(folder));
    return setEnvironment(title, cost, { LD_LIBRARY_PATH: [...new Set([...kept, ...DRIVER_FOLDERS])].join(':') });
  }
  // The folders are not known, so the shell that starts the job filters its own.
  const folders = `"\${LD_LIBRARY_PATH-}:${DRIVER_FOLDERS.join(':')}"`;
  const setting = `export LD_LIBRARY_PATH="$(printf %s ${folders} | tr : '\\n' | grep -vE '${UNWANTED_FOLDER}' | paste -sd: -)"`;
  return fromShell(situation)
    ? jobStep(title, cost, thenRelaunch(situation, setting))
    : snippetStep(title, cost, 'a script that starts the job, before the job’s command', [setting]);
}
