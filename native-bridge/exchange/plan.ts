import type { Exchange, Fault, Memory, Transport } from '../evidence/exchange';

/** An exchange with every choice made, but for `auto`, which only the ranks can settle. */
export interface Plan {
  /** Ranks on one GPU share one `gpu` object. */
  ranks: { gpu?: { index: number; uuid: string } }[];
  handles: number;
  /** Before rounding up to the memory's granularity. */
  sizeBytes: number;
  memory: Memory;
  transport: Transport | 'auto';
  fault?: Fault;
  limits: Exchange['limits'];
  env: NodeJS.ProcessEnv;
  tempDir: string;
  timeoutMs: number;
  reasons: string[];
  workstation?: string;
}
