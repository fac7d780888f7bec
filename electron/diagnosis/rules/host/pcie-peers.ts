import type { GpuPair } from '../../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../../native-bridge/evidence/values';

/** The pairs that advertise P2P and have no NVLink, so that their traffic crosses PCIe. */
export const pciePeerPairs = (pairs: GpuPair[]): GpuPair[] =>
  pairs.filter(({ p2p, nvlinks }) => valueOf(p2p)?.advertised && nvlinks === 0);

export const gpusIn = (pairs: { a: number; b: number }[]): number[] =>
  [...new Set(pairs.flatMap(({ a, b }) => [a, b]))].sort((a, b) => a - b);

export const NO_PCIE_PEERS = 'No two GPUs advertise P2P over PCIe.';
