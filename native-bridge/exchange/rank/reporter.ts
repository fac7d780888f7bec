import type { ExchangePair, Packet, Phase, RankError } from '../../evidence/exchange';
import { errorCode, messageOf } from '../../evidence/values';
import { DriverError } from '../../ffi/driver-library';
import { SystemError } from '../../ffi/libc';
import { SocketPathTooLong } from '../../ffi/socket';
import { connectToParent } from '../../workers/child';
import { fdTable } from '../fd-table';
import { NotExportedMemory } from '../memory/host';
import { WrongByte } from '../memory/pattern';
import type { RankMessage, Step } from '../steps';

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

export const parent = connectToParent<Step, RankMessage>();
let nextHeartbeat = 0;

/** How this rank tells the coordinator what it sees, as it sees it. */
export const report = {
  rank: 0,
  phase: 'start' as Phase,
  heartbeatSeconds: 0.1,
  /** Call it often: a rank that says nothing for the whole timeout counts as stalled. */
  tick(): void {
    const now = process.uptime();
    if (now < nextHeartbeat) return;
    nextHeartbeat = now + report.heartbeatSeconds;
    parent.send({ type: 'alive' });
  },
  error(failure: Failure): void {
    parent.send({ type: 'error', error: { rank: report.rank, phase: report.phase, ...failure } });
  },
  packet: (packet: Packet) => parent.send({ type: 'packet', packet }),
  pair: (from: number, to: number, state: ExchangePair['state'], verified = 0) =>
    parent.send({ type: 'pair', pair: { from, to, state, verified } }),
};
