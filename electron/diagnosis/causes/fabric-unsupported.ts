import type { Cause } from '../cause';
import { exchangeCheck } from '../checks';
import { testStep } from '../fixes/steps';

export default {
  title: 'This GPU or driver has no FABRIC handles',
  explanation:
    'FABRIC handles are for NVLink between hosts, on recent data-centre GPUs. A workstation ordinarily has none and loses nothing: POSIX fds share memory within a host just as fast.',
  inLogs: 'optional',
  missingFeature: 'always',
  onlyOver: 'fabric',
  signatures: [],
  nextTest: '`ipcscope exchange --transport fabric` makes a real FABRIC handle.',
  fixes: () => [
    testStep('Use POSIX fds, and check that they work', 'ipcscope exchange --memory gpu --transport posix-fd'),
  ],
  verify: () => exchangeCheck({ memory: 'gpu', transport: 'fabric', ranks: 2, handles: 1 }),
  sources: [],
} satisfies Cause;
