import type { Cause } from '../cause';
import { buildsCheck } from '../checks';
import { compareBuilds, reinstallSglang } from '../fixes/frameworks';
import { reportBug } from '../fixes/host';

export default {
  title: 'The ranks run different builds of sglang',
  explanation:
    'The exchange has no version number, so ranks whose send and receive code differ fail with a protocol error, or misread one another without one.',
  inOwnTests: 'impossible',
  protocolError: true,
  shownBy: 'build-files',
  signatures: [],
  fixes: (situation) => [compareBuilds(situation), reinstallSglang(situation), reportBug()],
  verify: buildsCheck,
  sources: [],
} satisfies Cause;
