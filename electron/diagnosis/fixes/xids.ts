// The steps after an Xid, by the action that it calls for.
import { actionForAll, type XidAction } from '../xids';
import { driverLog, reboot, reportHardware, resetGpus } from './host';
import { jobStep, look, type Steps } from './steps';

const CONTAINED_MEMORY_ERROR = 94;

const askDriver = (title: string) => look(title, "nvidia-smi -q | grep -E '^GPU |Recovery Action'");

export const XID_STEPS: Record<XidAction, Steps> = {
  ignore: [],
  restart: ({ xids = [] }) => [
    jobStep('Restart the application', 'The GPU and the other programs on it keep working.'),
    xids.some(({ xid }) => xid === CONTAINED_MEMORY_ERROR)
      ? reportHardware()
      : jobStep(
          'If it happens again, find the faulty kernel: start the job with CUDA_LAUNCH_BLOCKING=1, or under compute-sanitizer',
          'The job runs much more slowly.',
        ),
  ],
  check: (situation) => [
    driverLog,
    askDriver('Ask the driver which recovery each GPU needs'),
    resetGpus(situation, 'If the driver asks for a reset, or its log says Fatal, reset the GPU'),
    reboot('If the driver asks for a reboot, or the reset fails, reboot'),
    reportHardware(),
  ],
  support: [driverLog, reportHardware('Have the hardware checked')],
  drain: [
    jobStep('Stop every job that uses this GPU together with another', 'Those jobs must be started again.'),
    askDriver('Then ask the driver what it needs next'),
  ],
  reset: [resetGpus, reboot('If the reset fails, reboot'), reportHardware()],
  reboot: [reboot(), reportHardware()],
};

/** The steps that the Xids call for, or `otherwise` where no Xid is known. */
export function afterXids(otherwise: Steps): Steps {
  return ({ xids }) => (xids?.length ? XID_STEPS[actionForAll(xids)] : otherwise);
}
