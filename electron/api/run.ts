import type { Job } from '../../native-bridge/evidence/jobs';
import type { JobOutcome, Result } from './finding';

export interface Ending {
  code: number | null;
  signal: string | null;
  /** Why it could not be started. */
  unstarted?: string;
}

/** What `ipcscope run --json` prints. It is never read back, so it needs no schema. */
export interface RunResult extends Result {
  kind: 'run';
  outcome: JobOutcome;
  exit: Ending;
  jobs: Job[];
}
