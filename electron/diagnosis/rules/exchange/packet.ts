import type { Packet } from '../../../../native-bridge/evidence/exchange';
import { plural } from '../../../present/format';
import { HEADER_BYTES } from '../../../../native-bridge/evidence/constants';
import type { PartialSuspicion, Suspicion } from '../../suspicion';

/** CMSG_LEN(sizeof(int)): the least control room that holds an fd. */
const ROOM_FOR_ONE_FD = 20;
/** SCM_MAX_FD: no real count is higher. */
const MOST_FDS = 253;

function faultOf(packet: Packet, sender: string): PartialSuspicion | undefined {
  const { to, from, length, header, fds, flags } = packet;
  const receiver = `Rank ${to}`;
  const bySender = (cause: Suspicion['cause'], summary: string): PartialSuspicion => ({
    cause,
    summary,
    ranks: from === undefined ? [to] : [to, from],
    atFault: from === undefined ? [] : [from],
    alternatives: ['build-skew', 'build-modified'],
  });

  if (!header || length !== HEADER_BYTES) {
    const unnoticed = packet.refused ? '' : ' sglang would silently truncate it.';
    return bySender(
      'header-layout-skew',
      `${sender} sends a header of ${length} bytes, not ${HEADER_BYTES}.${unnoticed}`,
    );
  }
  const count = Number(header.fdCount);
  if (count > MOST_FDS || (count === 0 && fds.length > 0)) {
    const summary = `${sender} lays out its header differently: the fd count reads ${header.fdCount}.`;
    return bySender('header-layout-skew', summary);
  }
  if (fds.length > 1 || (count > 1 && flags.includes('MSG_CTRUNC')) || (count > 1 && fds.length > 0)) {
    const summary = `${sender} puts ${count > 1 ? count : 'several'} fds in one packet, where the receiver takes one.`;
    return bySender('sender-batches-fds', summary);
  }
  if (fds.length === 1) return undefined;
  if (!flags.includes('MSG_CTRUNC')) return bySender('sender-omits-fd', `${sender} sent a header with no fd attached.`);

  if (packet.freeFdSlots <= 0) {
    const summary = `${receiver} is at its open-file limit, so the kernel dropped the fd that it was sent.`;
    return { cause: 'fd-limit', summary };
  }
  if (packet.controlRoom < ROOM_FOR_ONE_FD) {
    const summary = `${receiver} left no room for an fd in its control buffer, so the kernel dropped it.`;
    return { cause: 'control-truncated', summary };
  }
  return {
    cause: 'lsm-strips-fd',
    confidence: 'likely',
    summary: `${receiver} had a free slot and room for the fd, yet the kernel dropped it, as SELinux or AppArmor would.`,
  };
}

/**
 * What is wrong with one packet, if anything. The three causes of `header=1, ancillary=0` differ only in what the
 * kernel said. `sender` names a sender that is not a rank.
 */
export function judgePacket(packet: Packet, sender?: string): Suspicion | undefined {
  const { to, from, fds, flags } = packet;
  const fault = faultOf(packet, sender ?? (from === undefined ? `Process ${packet.senderPid}` : `Rank ${from}`));
  if (!fault) return undefined;
  return {
    severity: 'error',
    confidence: 'confirmed',
    ranks: [to],
    atFault: [to],
    evidence: [
      ...(packet.refused ? [`Rank ${to}: ${packet.refused}`] : []),
      `recvmsg gave ${packet.length} bytes, ${plural(fds.length, 'fd')} and ${flags.join(', ') || 'no flag'}.`,
      `The receiver had ${plural(packet.freeFdSlots, 'free fd slot')} and ${packet.controlRoom} bytes of control room; an fd needs ${ROOM_FOR_ONE_FD}.`,
    ],
    ...fault,
  };
}
