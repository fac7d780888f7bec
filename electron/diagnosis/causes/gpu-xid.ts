import type { Cause } from '../cause';
import { driverLog, reportHardware, resetGpus } from '../fixes/host';

export default {
  title: 'The driver reported a GPU error (Xid)',
  explanation:
    'An Xid is the driver’s report of an error on a GPU. 13, 31 and 43 usually come from a bug in a program; 48, 63, 64, 94 and 95 from the GPU’s memory. Peers of the process that was hit fail or hang after it.',
  inLogs: 'unrelated',
  signatures: [
    {
      example:
        'NVRM: Xid (PCI:0000:3b:00): 48, pid=4101, An uncorrectable double bit error (DBE) has been detected on GPU',
      says: ['NVRM: Xid', 'Xid (PCI'],
      matches: /\bXid \([^)]{0,40}\): (?!(13|31|43|45|74|79|119|14[4-9]|150|154)\b)\d+/,
    },
    {
      example: 'RuntimeError: CUDA error: uncorrectable ECC error encountered',
      says: ['uncorrectable ECC error encountered'],
    },
  ],
  fixes: (situation) => [driverLog(), resetGpus(situation), reportHardware()],
  sources: [],
} satisfies Cause;
