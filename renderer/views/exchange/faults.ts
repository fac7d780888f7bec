import type { FaultName } from '../../../native-bridge/evidence/exchange';

/** What each fault really does, to the wire or to the chosen rank. */
export const FAULTS: Record<FaultName | 'none', { title: string; does: string }> = {
  none: { title: 'None', does: 'Pick one to break the exchange on purpose and see how that is diagnosed.' },
  'fd-limit': { title: 'Full fd table', does: 'The rank has no free fd slot, so the kernel drops the fds sent to it.' },
  'small-control-buffer': {
    title: 'Small control buffer',
    does: 'The rank receives with no room for SCM_RIGHTS, so the kernel drops the fd.',
  },
  'omit-fd': { title: 'No fd attached', does: 'The rank sends the header with no fd.' },
  'batch-fds': { title: 'Three fds in a packet', does: 'The rank sends three fds at once, where one is expected.' },
  'byte-order': { title: 'Big-endian header', does: 'The rank writes the header in the wrong byte order.' },
  'short-header': { title: 'Short header', does: 'The rank sends a header of 16 bytes instead of 24.' },
  'long-header': { title: 'Long header', does: 'The rank sends a header of 32 bytes, which sglang accepts silently.' },
  'duplicate-fd': { title: 'Handle sent twice', does: 'The rank sends one of its handles a second time.' },
  'skip-handle': { title: 'Handle never sent', does: 'The rank leaves one of its handles out.' },
  stall: { title: 'Rank hangs', does: 'The rank stops answering, and its peers wait until the timeout.' },
  crash: { title: 'Rank dies', does: 'The rank is killed in mid-exchange.' },
  'foreign-fd': { title: 'Wrong fd', does: 'The rank sends an fd that is not its exported memory.' },
  corrupt: { title: 'Wrong bytes', does: 'The rank’s shared memory holds other bytes than its peers expect.' },
};
