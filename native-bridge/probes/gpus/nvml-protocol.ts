import type { Driver, Gpu, GpuPair } from '../../evidence/gpus';
import type { Reading } from '../../evidence/reading';

export type NvmlGpu = Omit<Gpu, 'cuda'>;
export type NvmlPair = Omit<GpuPair, 'nvlinks'>;
export type Xid = { at: number; gpu: number; xid: number };

/** One sample, as what has changed since the last: a worker's first sample holds everything. */
export interface NvmlChanges {
  /** By index. */
  gpus: Partial<NvmlGpu>[];
  pairs?: NvmlPair[];
  newXids: Reading<Xid[]>;
}

/** A thorough sample reads the slow fields too. */
export type NvmlRequest = { thorough: boolean };

export type NvmlMessage =
  /** Sent at each step of starting, which can be slow without being hung. */
  | { type: 'starting'; workstation?: string }
  | { type: 'sample'; driver: Driver; changes: NvmlChanges }
  /** The worker exits after this. */
  | { type: 'failed'; driver: Driver };
