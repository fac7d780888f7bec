import type { ExchangePair, Packet, Phase, RankError } from '../../evidence/exchange';
import { errorCode, messageOf } from '../../evidence/values';
import { DriverError } from '../../ffi/driver-library';
import { SystemError } from '../../ffi/libc';
import { SocketPathTooLong } from '../../ffi/socket';
import { fdTable } from '../fd-table';
import { NotExportedMemory } from '../memory/host';
import { WrongByte } from '../memory/pattern';
import type { RankMessage } from '../steps';

export type Failure = Omit<RankError, 'rank' | 'phase'>;

/** Evidence from whatever was thrown. Call it before closing any fd, which would hide a full table. */
export function failureOf(error: unknown): Failure {
  const message = messageOf(error);
  if (error instanceof WrongByte) return { kind: 'data', message, offset: error.offset };
  if (error instanceof SocketPathTooLong) return { kind: 'socket-path', message };
  if (error instanceof NotExportedMemory) return { kind: 'call', message, call: 'fcntl', code: 'EINVAL' };
  if (!(error instanceof SystemError || error instanceof DriverError)) {
    return { kind: 'internal', message, code: errorCode(error) };
  }
  const table = fdTable();
  const fdTableFull = table.open >= table.limit ? table : undefined;
  return { kind: 'call', message, call: error.call, code: error.code, fdTableFull };
}

/** How a rank tells the coordinator what it sees, as it sees it. */
export class Reporter {
  rank = 0;
  phase: Phase = 'start';
  heartbeatSeconds = 0.1;
  private nextHeartbeat = 0;

  constructor(private readonly send: (message: RankMessage) => void) {}

  /** Call it often: a rank that says nothing for the whole timeout counts as stalled. */
  readonly tick = (): void => {
    const now = process.uptime();
    if (now < this.nextHeartbeat) return;
    this.nextHeartbeat = now + this.heartbeatSeconds;
    this.send({ type: 'alive' });
  };

  error(failure: Failure): void {
    this.send({ type: 'error', error: { rank: this.rank, phase: this.phase, ...failure } });
  }

  packet(packet: Packet): void {
    this.send({ type: 'packet', packet });
  }

  pair(from: number, to: number, state: ExchangePair['state'], verified = 0): void {
    this.send({ type: 'pair', pair: { from, to, state, verified } });
  }
}
