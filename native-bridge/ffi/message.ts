// sendmsg and recvmsg over one preallocated block: marshalling structs per call would cost more than the kernel does.
import { decodeRights, encodeRights } from './cmsg';
import { addressOf, errno, ERRNO, ETOOMANYREFS, libc, SystemError } from './libc';
import { C, cmsgSpace, STRUCTS } from './libc-abi';

const { msghdr, iovec } = STRUCTS;
const SCM_MAX_FD = 253;
const IOVEC_AT = msghdr.size;
const CONTROL_AT = IOVEC_AT + iovec.size;
const PAYLOAD_AT = CONTROL_AT + cmsgSpace(SCM_MAX_FD * 4);
const PAYLOAD_BYTES = 256;

const sendmsg = libc.func('long sendmsg(int, intptr_t, int)');
const recvmsg = libc.func('long recvmsg(int, intptr_t, int)');

const block = Buffer.alloc(PAYLOAD_AT + PAYLOAD_BYTES);
const address = addressOf(block);
const fields = new DataView(block.buffer, block.byteOffset);
const control = new DataView(block.buffer, block.byteOffset + CONTROL_AT, PAYLOAD_AT - CONTROL_AT);

fields.setBigUint64(msghdr.msg_iov, BigInt(address + IOVEC_AT), true);
fields.setBigUint64(msghdr.msg_iovlen, 1n, true);
fields.setBigUint64(msghdr.msg_control, BigInt(address + CONTROL_AT), true);
fields.setBigUint64(IOVEC_AT + iovec.iov_base, BigInt(address + PAYLOAD_AT), true);

/** Fill it before `sendMessage`, and read it after `receiveMessage`. The next call overwrites it. */
export const payload = new DataView(block.buffer, block.byteOffset + PAYLOAD_AT, PAYLOAD_BYTES);

function setLengths(payloadBytes: number, controlBytes: number): void {
  fields.setUint32(IOVEC_AT + iovec.iov_len, payloadBytes, true);
  fields.setUint32(msghdr.msg_controllen, controlBytes, true);
}

export type SendResult = 'sent' | 'full' | 'too-many-in-flight' | 'closed';

/** A SOCK_SEQPACKET message goes whole or not at all. */
export function sendMessage(socket: number, length: number, fds: readonly number[]): SendResult {
  setLengths(length, encodeRights(control, fds));
  while (sendmsg(socket, address, C.MSG_NOSIGNAL) === -1) {
    const number = errno();
    if (number === ERRNO.EAGAIN) return 'full';
    if (number === ETOOMANYREFS) return 'too-many-in-flight';
    if (number === ERRNO.EPIPE || number === ERRNO.ECONNRESET) return 'closed';
    if (number !== ERRNO.EINTR) throw new SystemError('sendmsg', number);
  }
  return 'sent';
}

export interface Message {
  /** The true length, even where more than was read. */
  length: number;
  /** Close-on-exec, and the caller's to close. */
  fds: number[];
  flags: number;
  /** The control bytes that were left for SCM_RIGHTS. */
  controlRoom: number;
}

/** The next message, or undefined when none is waiting. End of file is a message of length 0. */
export function receiveMessage(socket: number, payloadBytes: number, controlBytes: number): Message | undefined {
  setLengths(payloadBytes, controlBytes);
  let length: number;
  while ((length = recvmsg(socket, address, C.MSG_CMSG_CLOEXEC | C.MSG_TRUNC) as number) === -1) {
    const number = errno();
    if (number === ERRNO.EAGAIN) return undefined;
    if (number !== ERRNO.EINTR) throw new SystemError('recvmsg', number);
  }
  const { fds, otherBytes } = decodeRights(control, fields.getUint32(msghdr.msg_controllen, true));
  const flags = fields.getInt32(msghdr.msg_flags, true);
  return { length, fds, flags, controlRoom: Math.max(0, controlBytes - otherBytes) };
}
