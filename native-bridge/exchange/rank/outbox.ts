import { tolerate } from '../../evidence/values';
import { close } from '../../ffi/libc';
import { connectTo } from '../../ffi/socket';
import type { FaultHooks } from './faults';

/** Sends this rank's fds to each peer in turn, over one connection at a time as sglang does, without ever blocking. */
export class Outbox {
  inFlightRetries = 0;
  /** The kernel refused the last packet: this user has too many fds in flight. */
  throttled = false;
  socket: number | undefined;
  private readonly order: number[];
  private sent = 0;

  constructor(
    private readonly rank: number,
    private readonly fds: number[],
    private readonly destinations: { rank: number; path: string }[],
    private readonly hooks: FaultHooks,
  ) {
    this.order = hooks.sendOrder([...fds.keys()]);
  }

  /** The peer that is being sent to; undefined once all are done. */
  get peer(): number | undefined {
    return this.destinations[0]?.rank;
  }

  /** Sends until the kernel takes no more. Returns whether it made progress. */
  pump(): boolean {
    let moved = false;
    for (let next; (next = this.destinations[0]); moved = true) {
      const { path } = next;
      // A peer that has hung up or died is skipped. Its own error or its exit gives the reason.
      this.socket ??= tolerate(['ECONNREFUSED'], () => connectTo(path));
      const index = this.order[this.sent];
      const outcome =
        this.socket === undefined || index === undefined
          ? 'closed'
          : this.hooks.send(this.socket, this.rank, index, this.fds[index] as number);
      this.throttled = outcome === 'too-many-in-flight';
      if (this.throttled) this.inFlightRetries++;
      if (outcome === 'sent') this.sent++;
      else if (outcome === 'closed') this.nextPeer();
      else break;
    }
    return moved;
  }

  private nextPeer(): void {
    this.close();
    this.destinations.shift();
    this.sent = 0;
  }

  close(): void {
    if (this.socket !== undefined) close(this.socket);
    this.socket = undefined;
  }
}
