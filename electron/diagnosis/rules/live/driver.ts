import type { Driver, GpuSnapshot } from '../../../../native-bridge/evidence/gpus';
import type { PartialSuspicion, Suspicion } from '../../suspicion';

type DriverFault = PartialSuspicion & Pick<Suspicion, 'severity'>;

const missing = (summary: string): DriverFault => ({ cause: 'driver-missing', severity: 'info', summary });

const BY_STATE: Partial<Record<Driver['state'], DriverFault>> = {
  absent: missing('No NVIDIA driver is installed, so the GPUs cannot be watched.'),
  'not-loaded': missing('The NVIDIA kernel driver is not loaded, so the GPUs cannot be watched.'),
  denied: missing('This user has no permission to open the NVIDIA driver, so the GPUs cannot be watched.'),
  mismatch: {
    cause: 'driver-lib-mismatch',
    severity: 'error',
    summary: 'The NVIDIA libraries and the loaded kernel driver are of different versions.',
  },
  hung: { cause: 'driver-hung', severity: 'error', summary: 'The NVIDIA driver has stopped answering.' },
  failed: {
    cause: 'driver-hung',
    severity: 'warning',
    confidence: 'possible',
    summary: 'The NVIDIA driver failed when it was asked about the GPUs.',
  },
};

/** What is wrong with the driver itself, or with a GPU that it can no longer reach. */
export function judgeDriver({ driver, gpus }: GpuSnapshot): Suspicion[] {
  const found: DriverFault[] = gpus
    .filter(({ lost }) => lost)
    .map(({ index, name, busId }) => ({
      id: `gpu-lost:${index}`,
      cause: 'gpu-lost',
      severity: 'error',
      gpus: [index],
      summary: `GPU ${index} has fallen off the bus or no longer answers.`,
      evidence: [`NVML reports ${name} at ${busId} as lost`],
    }));
  const ofDriver = BY_STATE[driver.state];
  if (ofDriver) found.unshift(ofDriver);
  if (driver.state === 'ok' && !gpus.length) {
    found.push({ cause: 'no-gpu', severity: 'info', summary: 'The NVIDIA driver is loaded, but shows no GPU.' });
  }
  return found.map((fault) => ({
    id: fault.cause,
    confidence: 'confirmed',
    evidence: [driver.reason ?? 'NVML counts 0 devices'],
    situation: { driverVersion: driver.version },
    ...fault,
  }));
}
