import type { Cause } from '../cause';
import { manyFdsCheck } from '../checks';
import { raiseFileLimit } from '../fixes/file-limit';
import { look } from '../fixes/steps';

export default {
  title: 'Too many fds are waiting in sockets',
  explanation:
    'Linux counts the fds that a user has sent and nobody has received yet. When they exceed the sender’s open-file limit, sendmsg fails with ETOOMANYREFS. Root is exempt, so the job may work in one container and fail in another.',
  signatures: [
    {
      example: 'OSError: [Errno 109] Too many references: cannot splice',
      says: ['Too many references', 'ETOOMANYREFS', 'Errno 109]'],
      confidence: 'confirmed',
    },
    {
      example: 'Error in send_fd (errno = 109)',
      says: ['errno = 109', 'errno=109', 'errno 109', 'errno: 109', 'error 109', 'failed: 109', 'failed (109)'],
      matches: /send.{0,200}\b109\b/i,
    },
  ],
  fixes: (situation) => [
    look('Find the receiver that is not reading', 'ipcscope status'),
    ...raiseFileLimit(situation),
  ],
  verify: manyFdsCheck,
  sources: ['https://github.com/mercury-hpc/mercury/issues/385'],
} satisfies Cause;
