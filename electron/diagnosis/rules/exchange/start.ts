import type { Exchange } from '../../../../native-bridge/evidence/exchange';
import type { Suspicion } from '../../suspicion';
import { causeOfCall } from './call';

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

export function noteGpusLeftOut(leftOut: number[], { ranks }: Exchange): Suspicion {
  const used = [...new Set(ranks.flatMap(({ gpu }) => gpu ?? []))];
  return {
    cause: 'p2p-unsupported',
    severity: 'info',
    confidence: 'confirmed',
    gpus: leftOut,
    summary: `The ranks kept to GPU ${used.join(', ')}: the driver offers no P2P from there to GPU ${leftOut.join(', ')}.`,
    evidence: [`To try it all the same, name the GPUs: --gpus ${used[0]},${leftOut[0]}`],
  };
}
