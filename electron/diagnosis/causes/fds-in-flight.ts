import { type Cause, look, raiseFileLimit } from '../cause';

export default {
  title: 'Too many fds are waiting in sockets',
  explanation:
    'Linux counts the fds that a user has sent and nobody has received yet. When they exceed the sender’s open-file limit, sendmsg fails with ETOOMANYREFS. Root is exempt, so the job may work in one container and fail in another.',
  blames: 'host',
  dependsOnShell: true,
  fixes: [look('Find the receiver that is not reading', 'ipcscope status'), raiseFileLimit],
  verify: 'many-fds-exchange',
  sources: ['mercury-hpc/mercury/issues/385'],
} satisfies Cause;
