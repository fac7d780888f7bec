// Sends and receives one packet as sglang does, and keeps what the kernel reported as evidence.
import { HEADER_BYTES } from '../evidence/constants';
import type { Packet } from '../evidence/exchange';
import { close } from '../ffi/libc';
import { C, cmsgSpace } from '../ffi/libc-abi';
import { payload, receiveMessage, sendMessage, type Message, type SendResult } from '../ffi/message';
import { peerPid } from '../ffi/socket';
import { describeFd, fdTable } from './fd-table';
import { readHeader, refusalOf, spellHeader, writeHeader } from './wire';

export function sendFd(socket: number, srcRank: number, baseIdx: number, fd: number): SendResult {
  writeHeader(payload, srcRank, baseIdx, 1);
  return sendMessage(socket, HEADER_BYTES, [fd]);
}

/** What the wire showed, without the ranks at its ends, which only the caller knows. */
type WirePacket = Omit<Packet, 'to' | 'from'>;

type Received =
  | { state: 'waiting' }
  | { state: 'ended' }
  /** `packet` is there when asked for, and whenever the kernel flagged the message. */
  | { state: 'accepted'; srcRank: number; baseIdx: number; fd: number; packet?: WirePacket }
  /** Its fds are closed already. */
  | { state: 'refused'; message: string; packet: WirePacket };

interface ReceiveOptions {
  /** Describe even an ordinary packet. That lists /proc/self/fd, so it is too slow for every one. */
  describe?: boolean;
  controlBytes?: number;
}

const FLAGS = ['MSG_CTRUNC', 'MSG_TRUNC'] as const;

/** sglang asks for room for one fd, which alignment makes room for two. */
const CONTROL_BYTES = cmsgSpace(4);

function describe(socket: number, { length, fds, flags, controlRoom }: Message): WirePacket {
  const { open, limit } = fdTable();
  return {
    senderPid: peerPid(socket),
    length,
    hex: Buffer.from(payload.buffer, payload.byteOffset, Math.min(length, HEADER_BYTES)).toString('hex'),
    header: length < HEADER_BYTES ? undefined : spellHeader(payload),
    fds: fds.map(describeFd),
    flags: FLAGS.filter((flag) => flags & C[flag]),
    controlRoom,
    freeFdSlots: limit - open,
  };
}

export function receiveFd(socket: number, options?: ReceiveOptions): Received {
  const message = receiveMessage(socket, HEADER_BYTES, options?.controlBytes ?? CONTROL_BYTES);
  if (!message) return { state: 'waiting' };
  const { length, fds, flags } = message;
  if (length === 0 && fds.length === 0) return { state: 'ended' };

  const refused = refusalOf(payload, length, fds.length);
  if (refused !== undefined) {
    try {
      return { state: 'refused', message: refused, packet: { ...describe(socket, message), refused } };
    } finally {
      for (const fd of fds) close(fd);
    }
  }
  const { srcRank, baseIdx } = readHeader(payload);
  const packet = options?.describe || flags & (C.MSG_CTRUNC | C.MSG_TRUNC) ? describe(socket, message) : undefined;
  return { state: 'accepted', srcRank, baseIdx, fd: fds[0] as number, packet };
}
