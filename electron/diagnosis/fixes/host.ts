// Steps on the machine itself that several causes share.
import type { Fix } from '../../api/finding';
import type { Circumstances } from '../cause';
import { customAllReduceOff, ncclP2pOff } from './frameworks';
import { inContainer, podContainer, setContainer } from './launch';
import { look, rootStep, testStep } from './steps';

export const testPairs = (): Fix => testStep('Test every GPU pair with verified bytes', 'ipcscope doctor');

/** For two GPUs between which a copy hangs or corrupts. A finding that names them has tested them already. */
export const avoidP2p = (situation: Circumstances): (Fix | false)[] => [
  !situation.gpus?.length && testPairs(),
  ncclP2pOff(situation),
  customAllReduceOff(situation),
];

export const kernelLog = (title: string, pattern: string): Fix =>
  look(title, `sudo dmesg -T | grep -iE '${pattern}' | tail -n 40`, true);

export const iommuLog = (): Fix => kernelLog('Look for IOMMU faults and GPU errors', 'IO_PAGE_FAULT|DMAR|Xid');

export const driverLog = (): Fix => kernelLog('Read what the driver logged', 'NVRM|Xid');

export const reboot = (title = 'Reboot'): Fix =>
  rootStep(title, 'Stops everything on this machine.', 'sudo reboot', 'reboot');

export const gpuReset = ({ gpus = [] }: Circumstances): string =>
  `sudo nvidia-smi --gpu-reset${gpus.length ? ` -i ${gpus.join(',')}` : ''}`;

export const resetGpus = (situation: Circumstances): Fix =>
  rootStep('Reset the GPU', 'Every process that uses it must be stopped first.', gpuReset(situation));

export const reportHardware = (): Fix => ({
  ...look(
    'If it returns, have the hardware checked, and send NVIDIA’s report with it',
    'sudo nvidia-bug-report.sh',
    true,
  ),
  cost: 'Writes nvidia-bug-report.log.gz, which holds host names and serial numbers.',
});

/** Left out for a job that is known to run outside a container. */
export const giveContainerGpus = (situation: Circumstances): Fix | false =>
  (inContainer(situation) || !situation.launch) &&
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
