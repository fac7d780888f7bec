import type { GpuPair, GpuSnapshot } from '../../../../native-bridge/evidence/gpus';
import type { Host } from '../../../../native-bridge/evidence/host';
import type { Job } from '../../../../native-bridge/evidence/jobs';
import type { Reading } from '../../../../native-bridge/evidence/reading';
import { valueOf } from '../../../../native-bridge/evidence/values';
import type { CauseId } from '../../../api/cause-ids';
import type { MatrixCell } from '../../../api/doctor';
import type { Suspicion } from '../../suspicion';

/** `matrix` is there once the pairs have been tested. */
export type HostState = GpuSnapshot & { jobs: Job[]; matrix?: MatrixCell[] };
export type Facts = HostState & { host: Host };

export interface CheckResult {
  /** What was read, in a sentence. */
  detail: string;
  suspicions?: Suspicion[];
  /** Left out when the check could read what it needs. Its suspicions then decide the state. */
  state?: 'unknown' | 'not-applicable';
}

export interface HostRule {
  id: string;
  title: string;
  /** Only causes whose absence a pass really shows: Verify reports them as mended when the check passes. */
  causes: CauseId[];
  judge(facts: Facts): CheckResult;
}

export const unknown = (reason: string): CheckResult => ({ state: 'unknown', detail: `Could not tell: ${reason}.` });

export const notApplicable = (detail: string): CheckResult => ({ state: 'not-applicable', detail });

/** Why a reading failed. A feature that the host does not have is an answer, not a failure. */
export const failureOf = (...readings: Reading<unknown>[]): string | undefined =>
  readings.flatMap((one) => (one.state === 'ok' || one.state === 'unsupported' ? [] : one.reason))[0];

export const NO_GPUS = unknown('no GPU could be read');

/** A result with one suspicion, whose summary is the detail. */
export const found = (suspicion: Suspicion): CheckResult => ({ detail: suspicion.summary, suspicions: [suspicion] });

/** The pairs that advertise P2P and have no NVLink, so that their traffic crosses PCIe. */
export const pciePeerPairs = (pairs: GpuPair[]): GpuPair[] =>
  pairs.filter(({ p2p, nvlinks }) => valueOf(p2p)?.advertised && nvlinks === 0);

export const gpusIn = (pairs: { a: number; b: number }[]): number[] =>
  [...new Set(pairs.flatMap(({ a, b }) => [a, b]))].sort((a, b) => a - b);

export const NO_PCIE_PEERS = 'No two GPUs advertise P2P over PCIe.';
