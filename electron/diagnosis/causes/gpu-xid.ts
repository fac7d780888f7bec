import { afterXids, type Cause, XID_SIGNATURES, XID_STEPS } from '../cause';
import { XID_CATALOGUE } from '../xids';

export default {
  title: 'The driver reported a GPU error (Xid)',
  explanation:
    'An Xid is the driver’s report of an event on a GPU, and NVIDIA’s catalogue gives the action for each. After 13, 31, 43 or 94 the GPU still works, and only the application must be restarted. Others, such as 48 and 95, need more, and 154 names its own action. Peers of the affected process then fail or hang.',
  hardwareFault: true,
  shownBy: 'driver-events',
  signatures: XID_SIGNATURES['gpu-xid'],
  fixes: afterXids(XID_STEPS.check),
  sources: [XID_CATALOGUE],
} satisfies Cause;
