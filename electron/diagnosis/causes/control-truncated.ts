import { type Cause, jobStep, protocolFixes } from '../cause';

export default {
  title: 'The receiver’s control buffer had no room for the fd',
  explanation:
    'An fd travels in a message’s control data. The receiver had free slots, but its buffer was too small, or SO_PASSCRED filled it with credentials, so the kernel dropped the fd. Released sglang leaves enough room: its receive code or its socket has been changed.',
  blames: 'reporter',
  protocolError: true,
  fixes: [
    jobStep(
      'In the receiver, pass socket.CMSG_SPACE(4) or more to recvmsg, and add CMSG_SPACE(12) if SO_PASSCRED is set',
      'A change to the code that receives.',
    ),
    protocolFixes,
  ],
  verify: 'builds',
  reproduce: 'small-control-buffer',
} satisfies Cause;
