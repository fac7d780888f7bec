import type { Suspicion } from '../suspicion';
import { causeOfCall } from './exchange-call';

const NOTHING_TO_TEST: Partial<Record<Suspicion['cause'], string>> = {
  'driver-missing': 'No GPU could be tested: no NVIDIA driver is installed.',
  'no-gpu': 'No GPU could be tested: the NVIDIA library is there, but it finds no GPU.',
};

/** Why libcuda would not start. Having no GPU is no error: it only means that the test cannot tell. */
export function judgeCudaStart({ call, code, message }: { call: string; code: string; message: string }): Suspicion {
  const found = causeOfCall({ phase: 'start', call, code });
  const absent = NOTHING_TO_TEST[found.cause];
  return {
    ...found,
    severity: absent ? 'warning' : 'error',
    summary: absent ?? `CUDA does not start on this machine: ${message}`,
    evidence: [message],
  };
}
