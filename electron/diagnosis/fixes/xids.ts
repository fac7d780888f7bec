// The steps after an Xid, by the action that it calls for.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { actionForAll } from '../xids';
import { driverLog, reboot, reportHardware, resetGpus } from './host';
import { jobStep, look } from './steps';

const CONTAINED_MEMORY_ERROR = 94;

const askDriver = (title: string): Fix => look(title, "nvidia-smi -q | grep -E '^GPU |Recovery Action'");

function restartApplication({ xids = [] }: Situation): Fix[] {
  return [
    jobStep('Restart the application', 'The GPU and the other programs on it keep working.'),
    xids.some(({ xid }) => xid === CONTAINED_MEMORY_ERROR)
      ? reportHardware()
      : jobStep(
          'If it happens again, find the faulty kernel: start the job with CUDA_LAUNCH_BLOCKING=1, or under compute-sanitizer',
          'The job runs much more slowly.',
        ),
  ];
}

/** Where the Xid is not known, the steps start with finding out. */
export function recoverFromXids(situation: Situation): Fix[] {
  const resetFails = reboot('If the reset fails, reboot');
  switch (situation.xids?.length ? actionForAll(situation.xids) : 'check') {
    case 'ignore':
      return [];
    case 'restart':
      return restartApplication(situation);
    case 'check':
      return [
        driverLog(),
        askDriver('Ask the driver which recovery each GPU needs'),
        resetGpus(situation, 'If the driver asks for a reset, or its log says Fatal, reset the GPU'),
        reboot('If the driver asks for a reboot, or the reset fails, reboot'),
        reportHardware(),
      ];
    case 'support':
      return [driverLog(), reportHardware('Have the hardware checked, and send NVIDIA’s report with it')];
    case 'drain':
      return [
        jobStep('Stop every job that uses this GPU together with another', 'Those jobs must be started again.'),
        askDriver('Then ask the driver what it needs next'),
      ];
    case 'reset':
      return [resetGpus(situation), resetFails, reportHardware()];
    case 'reboot':
      return [reboot(), reportHardware()];
  }
}
