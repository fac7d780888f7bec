// What PyTorch's NCCL watchdog says of each rank's place in the collectives. See "Hangs" in docs/logs.md.
import { numberFrom, type ParsedLine } from './line';

export const COLLECTIVE_KEYWORDS = ['WorkNCCL(', 'last enqueued'];

const TIMEOUT = /timeout: WorkNCCL\(SeqNum=(?<number>\d+)(?:, OpType=(?<type>\w+)(?:, NumelIn=(?<size>\d+))?)?/;
const COUNTS = /last enqueued (?:NCCL )?work: (?<enqueued>-?\d+), last completed (?:NCCL )?work: (?<completed>-?\d+)/i;
const MOST_KEPT = 4096;

/** The collective that a rank timed out in. */
interface Collective {
  rank?: number;
  number: number;
  /** Ranks that make the same call agree on this. Those of other types may differ in size, and sends in type. */
  call?: string;
}

interface Counts {
  group: string;
  rank: number;
  enqueued: number;
  completed: number;
}

export class Collectives {
  readonly timeouts = new Map<number | undefined, Collective>();
  readonly counts = new Map<string, Counts>();

  note({ message, origin }: ParsedLine): void {
    if (!/WorkNCCL|ast enqueued/.test(message) || this.counts.size + this.timeouts.size > MOST_KEPT) return;
    // The rank in the message counts within its process group.
    const rank = origin.rank ?? numberFrom(/Rank (\d+)\]/.exec(message)?.[1]);

    const { number, type = '', size } = TIMEOUT.exec(message)?.groups ?? {};
    if (number && !this.timeouts.has(rank)) {
      const call = /SEND|RECV|COALESCED|^$/.test(type) ? undefined : type === 'ALLREDUCE' ? `${type} of ${size}` : type;
      this.timeouts.set(rank, { rank, number: Number(number), call });
    }
    const { enqueued, completed } = COUNTS.exec(message)?.groups ?? {};
    const group = /\[PG (?:ID )?(\d+)/.exec(message)?.[1] ?? '0';
    if (enqueued && rank !== undefined) {
      this.counts.set(`${group} ${rank}`, { group, rank, enqueued: Number(enqueued), completed: Number(completed) });
    }
  }
}
