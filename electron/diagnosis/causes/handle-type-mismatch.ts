import { type Cause, expandableSegmentsOff, upgradeFor } from '../cause';

export default {
  title: 'Exporter and importer chose different handle types',
  explanation:
    'On a host where FABRIC handles work, some PyTorch builds export expandable segments as FABRIC while the importer still expects an fd. It then asks for an fd that does not exist.',
  inOwnTests: 'impossible',
  nextTest: '`ipcscope exchange --transport fabric`: this cause needs a host on which that passes.',
  fixes: [expandableSegmentsOff, upgradeFor('handle-type')],
  sources: ['pytorch/pytorch/issues/179220'],
} satisfies Cause;
