import { type Cause, testStep } from '../cause';

export default {
  title: 'This GPU or driver has no FABRIC handles',
  explanation:
    'FABRIC handles are for NVLink between hosts, on recent data-centre GPUs. A workstation usually has none and does not need them: POSIX fds share memory within a host just as fast.',
  inLogs: 'optional',
  missingFeature: 'always',
  onlyOver: 'fabric',
  nextTest: '`ipcscope exchange --transport fabric` makes a real FABRIC handle.',
  fixes: [testStep('Use POSIX fds, and check that they work', 'ipcscope exchange --memory gpu --transport posix-fd')],
  verify: 'fabric-exchange',
} satisfies Cause;
