import { type Cause, cuMemOff, testPairs } from '../cause';

export default {
  title: 'NCCL hung while passing an fd at start',
  explanation:
    'With cuMem on, NCCL’s ranks ask one another for fds over datagram sockets, and wait for the answer without a deadline. A lost answer leaves one communicator at “Init START” for ever. It happens on some starts and not on others.',
  signatures: [
    {
      example: '#3  0x00007f1c2a in ncclIpcSocketRecvMsg (handle=0x7ffd, hdr=0x0) at misc/ipcsocket.cc:134',
      says: ['ncclIpcSocketRecv'],
      matches: /^\W*\d+ +0x|ncclIpcSocketRecv\w+ \(/,
      role: 'doubt',
      summary: 'A thread waits in NCCL for an fd from a peer',
      confidence: 'possible',
      alternatives: ['peer-stalled'],
    },
  ],
  nextTest:
    'Start the job several times with cuMem off: sglang without --enable-symm-mem, any other program with NCCL_CUMEM_ENABLE=0. `ipcscope doctor` rules out a GPU pair that always hangs.',
  fixes: [cuMemOff, testPairs],
  sources: ['NVIDIA/nccl/issues/2379'],
} satisfies Cause;
