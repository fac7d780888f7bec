import { close } from '../../ffi/libc';
import { accept, peerPid } from '../../ffi/socket';
import type { Peer } from '../steps';
import { duplicateText, mismatchText, type Key } from '../wire';
import type { FaultHooks } from './faults';
import { type Failure, report } from './reporter';

/** How many ordinary packets each rank describes, as examples for the inspector. */
const EXAMPLES = 2;

interface Sender {
  peer: Peer;
  socket: number;
  flagged: boolean;
}

/** Receives every peer's fds, and holds them all at once as sglang does. */
export class Inbox {
  /** By rank, then by handle. Whoever takes an fd out of here must close it. */
  readonly fds = new Map<number, (number | undefined)[]>();
  /** The peers that have not finished sending. */
  readonly awaited: Set<Peer>;
  private readonly senders = new Set<Sender>();
  private readonly extra: Key[] = [];
  private examples = 0;
  private refused = false;

  constructor(
    private readonly peers: Peer[],
    private readonly hooks: FaultHooks,
  ) {
    this.awaited = new Set(peers);
    for (const { rank, handles } of peers) this.fds.set(rank, Array<undefined>(handles).fill(undefined));
  }

  get sockets(): number[] {
    return [...this.senders].map(({ socket }) => socket);
  }

  /** Takes the next connection. The kernel gives its pid, so one from any other process is closed and not counted. */
  accept(listener: number): void {
    const socket = accept(listener);
    const pid = peerPid(socket);
    const peer = [...this.awaited].find((candidate) => candidate.pid === pid);
    if (peer) this.senders.add({ peer, socket, flagged: false });
    else close(socket);
  }

  /** Stops waiting for a peer that has died. */
  abandon(peer: Peer): void {
    this.awaited.delete(peer);
    report.pair(peer.rank, report.rank, 'failed');
  }

  /** Reads all that is waiting. Returns whether anything was read. */
  drain(): boolean {
    let moved = false;
    for (const sender of this.senders) {
      while (this.senders.has(sender) && this.receive(sender)) moved = true;
    }
    return moved;
  }

  private receive(sender: Sender): boolean {
    const from = sender.peer.rank;
    const received = this.hooks.receive(sender.socket, { describe: this.examples < EXAMPLES });
    if (received.state === 'waiting') return false;
    if (received.state === 'ended') {
      this.hangUp(sender);
      report.pair(from, report.rank, this.missingOf(from).length ? 'failed' : 'received');
      return true;
    }

    const packet = received.packet && { ...received.packet, from, to: report.rank };
    if (packet && !sender.flagged) {
      report.packet(packet);
      this.examples++;
      sender.flagged = packet.flags.length > 0;
    }
    if (received.state === 'refused') {
      this.refuse(sender, { kind: 'packet', message: received.message, packet });
      return true;
    }

    const { srcRank, baseIdx, fd } = received;
    const slots = this.fds.get(srcRank);
    if (slots && baseIdx < slots.length && slots[baseIdx] === undefined) {
      slots[baseIdx] = fd;
      return true;
    }
    close(fd);
    if (slots?.[baseIdx] === undefined) this.extra.push([srcRank, baseIdx]);
    else this.refuse(sender, { kind: 'duplicate', message: duplicateText([srcRank, baseIdx]) });
    return true;
  }

  private refuse(sender: Sender, failure: Failure): void {
    this.refused = true;
    report.error({ ...failure, peer: sender.peer.rank });
    report.pair(sender.peer.rank, report.rank, 'failed');
    this.hangUp(sender);
  }

  private hangUp(sender: Sender): void {
    close(sender.socket);
    this.senders.delete(sender);
    this.awaited.delete(sender.peer);
  }

  private missingOf(rank: number): Key[] {
    return (this.fds.get(rank) ?? []).flatMap((fd, index): Key[] => (fd === undefined ? [[rank, index]] : []));
  }

  /** Once nothing more will come: whether exactly one fd came for every handle. Reports it if not. */
  isComplete(): boolean {
    if (this.refused) return false;
    const missing = this.peers.flatMap(({ rank }) => this.missingOf(rank));
    const [peer] = missing[0] ?? this.extra[0] ?? [];
    if (peer !== undefined) report.error({ kind: 'mismatch', message: mismatchText(missing, this.extra), peer });
    return peer === undefined;
  }

  /** Closes every connection, and every fd that nobody has taken. */
  close(): void {
    for (const sender of this.senders) this.hangUp(sender);
    for (const slots of this.fds.values()) for (const fd of slots) if (fd !== undefined) close(fd);
    this.fds.clear();
  }
}
