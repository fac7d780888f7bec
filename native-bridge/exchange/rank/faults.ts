// Injects each fault into the real packets or process. Nothing here reports it: diagnosis must find it from evidence.
import { closeSync, openSync } from 'node:fs';
import { HEADER_BYTES } from '../../evidence/constants';
import type { FaultName } from '../../evidence/exchange';
import { cmsgLen } from '../../ffi/libc-abi';
import { payload, sendMessage } from '../../ffi/message';
import { getFileLimits, setFileLimits } from '../../ffi/process';
import { receiveFd, sendFd } from '../fd-channel';
import type { Bytes } from '../memory/memory';
import { writeHeader } from '../wire';

/** The points at which a fault can change what a rank does. */
const NO_FAULT = {
  afterFill(_first: Bytes) {},
  /** The fd offered for the first handle. */
  firstFd: (fd: number) => fd,
  beforeExchange() {},
  /** The indices of the handles to send, in order. */
  sendOrder: (indices: number[]) => indices,
  send: sendFd,
  receive: receiveFd,
};
export type FaultHooks = typeof NO_FAULT;

const sending = ({ length = HEADER_BYTES, claimed = 1, attached = 1, bigEndian = false }): Partial<FaultHooks> => ({
  send(socket, rank, index, fd) {
    writeHeader(payload, rank, index, claimed);
    if (bigEndian) Buffer.from(payload.buffer, payload.byteOffset, HEADER_BYTES).swap64();
    return sendMessage(socket, length, Array<number>(attached).fill(fd));
  },
});

const CORRUPT_OFFSET = 1234;
/** A worker's stdin is /dev/null. */
const STDIN = 0;

const FAULTS: Record<FaultName, Partial<FaultHooks>> = {
  'fd-limit': {
    // Only while receiving: sockets come and go between packets, and would free a slot by chance.
    receive(socket, options) {
      const limits = getFileLimits();
      const lowestFree = openSync('/dev/null', 'r');
      closeSync(lowestFree);
      setFileLimits({ ...limits, soft: lowestFree });
      try {
        return receiveFd(socket, options);
      } finally {
        setFileLimits(limits);
      }
    },
  },
  'small-control-buffer': { receive: (socket, options) => receiveFd(socket, { ...options, controlBytes: cmsgLen(0) }) },
  'omit-fd': sending({ attached: 0 }),
  'batch-fds': sending({ claimed: 3, attached: 3 }),
  'byte-order': sending({ bigEndian: true }),
  'short-header': sending({ length: 16 }),
  'long-header': sending({ length: 32 }),
  'duplicate-fd': { sendOrder: (indices) => [0, ...indices] },
  'skip-handle': { sendOrder: (indices) => indices.slice(0, -1) },
  stall: { beforeExchange: () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) },
  crash: { beforeExchange: () => void process.kill(process.pid, 'SIGKILL') },
  'foreign-fd': { firstFd: () => STDIN },
  corrupt: {
    afterFill(first) {
      const byte = Buffer.alloc(1);
      first.read(CORRUPT_OFFSET, byte);
      first.write(CORRUPT_OFFSET, Buffer.of(~byte.readUInt8()));
    },
  },
};

export const hooksFor = (fault?: FaultName): FaultHooks => ({ ...NO_FAULT, ...(fault && FAULTS[fault]) });
