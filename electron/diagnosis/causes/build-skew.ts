import { type Cause, compareBuilds, reinstallSglang, reportBug } from '../cause';

export default {
  title: 'The ranks run different builds of sglang',
  explanation:
    'The exchange has no version number, so ranks whose send and receive code differ fail with a protocol error, or misread each other with no error.',
  inOwnTests: 'impossible',
  protocolError: true,
  shownBy: 'build-files',
  fixes: [compareBuilds, reinstallSglang, reportBug],
  verify: 'builds',
} satisfies Cause;
