import type { GpuSnapshot } from '../../../../native-bridge/evidence/gpus';
import type { Host } from '../../../../native-bridge/evidence/host';
import type { Job } from '../../../../native-bridge/evidence/jobs';
import type { CauseId } from '../../../api/cause-ids';
import type { MatrixCell } from '../../../api/doctor';
import type { Suspicion } from '../../suspicion';

/** `matrix` is there once the pairs have been tested. */
export type Machine = GpuSnapshot & { jobs: Job[]; matrix?: MatrixCell[] };
export type Facts = Machine & { host: Host };

export interface Outcome {
  /** What was read, in a sentence. */
  detail: string;
  suspicions?: Suspicion[];
  /** Left out where the check could look: its suspicions then decide the state. */
  state?: 'unknown' | 'not-applicable';
}

export interface HostRule {
  id: string;
  title: string;
  /** Only causes whose absence a pass really shows: Verify calls them mended on its word. */
  causes: CauseId[];
  judge(facts: Facts): Outcome;
}

export const unknown = (reason: string): Outcome => ({ state: 'unknown', detail: `Could not tell: ${reason}.` });

export const notApplicable = (detail: string): Outcome => ({ state: 'not-applicable', detail });

export const NO_GPUS = unknown('no GPU could be read');

/** An outcome that is one suspicion, and says what that says. */
export const found = (suspicion: Suspicion): Outcome => ({ detail: suspicion.summary, suspicions: [suspicion] });
