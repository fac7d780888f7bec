import type { Cause } from '../cause';
import { expandableSegmentsOff } from '../fixes/frameworks';
import { jobStep } from '../fixes/steps';

export default {
  title: 'UCX sends GPU memory over TCP instead of CUDA IPC',
  explanation:
    'UCX can share expandable segments only as FABRIC handles. Without an IMEX channel it says nothing and copies through TCP, so transfers work but are many times slower.',
  signatures: [
    {
      example:
        '| remote memory read by ucp_get*(multi) into cuda/GPU0 from cuda/dev[0] |\n| 1..inf | software emulation | tcp/eth0 |',
      says: ['software emulation'],
      matches: /emulation[\s|]+tcp/,
      within: /(into|from|to) cuda/,
      alternatives: ['pid-namespace-split'],
    },
    {
      example: '| 1..inf | software emulation | tcp/eth0 |',
      says: ['software emulation'],
      matches: /emulation[\s|]+tcp/,
      unless: /(into|from) host/,
      confidence: 'possible',
      alternatives: ['pid-namespace-split'],
    },
    {
      example: '| remote memory read by ucp_get*(multi) into cuda/GPU0 from cuda/dev[0] |',
      says: ['remote memory read', 'remote memory write'],
      matches: /cuda/,
      role: 'hint',
    },
  ],
  nextTest:
    'Start both sides with expandable segments off and UCX_PROTO_INFO=y: the table should then name cuda_ipc. Between two hosts without RDMA, TCP is expected.',
  fixes: (situation) => [
    expandableSegmentsOff(situation),
    jobStep('Or use a UCX that shares such memory by POSIX fd', 'NIXL must be built against it.'),
  ],
  sources: ['https://github.com/openucx/ucx/issues/11548'],
} satisfies Cause;
