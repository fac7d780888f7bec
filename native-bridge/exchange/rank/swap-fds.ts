import { poll } from '../../ffi/socket';
import { isAlive } from '../../probes/system';
import { TIMEOUT_TEXT } from '../wire';
import type { Inbox } from './inbox';
import type { Outbox } from './outbox';
import { report } from './reporter';

const IDLE_MS = 20;
/** poll() cannot wait for the number of fds in flight to fall, so a throttled sender retries this often. */
const THROTTLED_MS = 1;

/**
 * Sends to and receives from every peer. One thread does both, so a sender that the kernel throttles keeps reading
 * its own socket, which frees fds in flight for the others. Returns false after a timeout.
 */
export function swapFds(listener: number, inbox: Inbox, outbox: Outbox, timeoutMs: number): boolean {
  let lastMove = process.uptime();
  let idle = false;
  for (;;) {
    const sent = outbox.pump();
    const received = inbox.drain();
    if (outbox.peer === undefined && inbox.awaited.size === 0) return true;
    report.tick();

    if (sent || received) lastMove = process.uptime();
    else if (process.uptime() - lastMove > timeoutMs / 1000) return giveUp(inbox, outbox);

    // One connection at a time, like sglang, so that the test needs no more fds than the job. But the fds that keep
    // this sender throttled may be queued in the next connection, so an idle rank takes that one too.
    const { sockets } = inbox;
    const readers = idle || sockets.length === 0 ? [listener, ...sockets] : sockets;
    const writers = outbox.socket === undefined || outbox.throttled ? [] : [outbox.socket];
    // Looked at before the poll: a peer that was dead by then cannot connect after it.
    const dead = idle && sockets.length === 0 ? [...inbox.awaited].filter(({ pid }) => !isAlive(pid)) : [];
    const ready = poll(readers, writers, outbox.throttled ? THROTTLED_MS : IDLE_MS);
    if (ready.includes(listener)) inbox.accept(listener);
    else for (const peer of dead) inbox.abandon(peer);
    idle = ready.length === 0;
  }
}

function giveUp(inbox: Inbox, outbox: Outbox): false {
  if (outbox.throttled) {
    const message = '[Errno 109] Too many references: cannot splice';
    report.error({ kind: 'call', call: 'sendmsg', code: 'ETOOMANYREFS', message });
  } else {
    report.error({ kind: 'timeout', message: TIMEOUT_TEXT, peer: outbox.peer ?? [...inbox.awaited][0]?.rank });
  }
  return false;
}
