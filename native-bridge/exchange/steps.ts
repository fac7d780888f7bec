// What the coordinator and a rank process say to each other. It stands in for a job's collectives.
import type { ExchangePair, FaultName, FileLimits, Packet, Phase, RankError, Transport } from '../evidence/exchange';

export interface Peer {
  rank: number;
  pid: number;
  /** How many handles it has exported. */
  handles: number;
  gpuUuid?: string;
}

export interface Steps {
  start: {
    rank: number;
    worldSize: number;
    /** Absent for host memory. */
    gpuUuid?: string;
    limits: FileLimits;
    timeoutMs: number;
    tryFabric: boolean;
    fault?: FaultName;
  };
  allocate: { transport: Transport; handles: number; sizeBytes: number; seed: number };
  export: object;
  listen: { path: string };
  /** `paths` holds each rank's socket, by rank, when fds go over sockets. */
  exchange: { peers: Peer[]; paths?: Record<number, string> };
  /** `tokens` holds, by rank, the handles that travel as data: in hex, or an fd's number for pidfd. */
  import: { tokens: Record<number, string[]> };
  verify: { measure: boolean };
  /** The ranks that say they have answered. */
  confirm: { importers: number[] };
  release: object;
}

export interface Answers extends Record<Phase, object> {
  start: { granularity: number; freeBytes?: number; fabric?: { exported: boolean; reason?: string } };
  export: { tokens: string[] };
  exchange: { complete: boolean; inFlightRetries: number };
  verify: { owners: { rank: number; bytesPerSecond?: number }[] };
  release: { leakedFds: number };
}

export type Step = { [P in Phase]: { phase: P; input: Steps[P] } }[Phase];

export type Observation =
  { type: 'pair'; pair: ExchangePair } | { type: 'packet'; packet: Packet } | { type: 'error'; error: RankError };

/** A step that ends with no `answer` has failed, and has sent an error first. */
export type RankMessage = Observation | { type: 'alive' } | { type: 'done'; answer?: Answers[Phase] };
