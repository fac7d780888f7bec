import type { Verification } from '../api/app';
import type { Finding } from '../api/finding';
import type { Run } from '../api/history';

export interface Answered {
  finding: Finding;
  /** The run that showed the finding. */
  run: Run;
  verification: Verification;
}

/** Several logs can be followed at once, and their findings can have the same id. */
const subjectOf = (run: Run) => (run.kind === 'explain' ? String(run.sources.map(({ name }) => name)) : run.kind);

/** Whether a run shows that the finding has returned since Verify answered. */
export function isOutdated({ finding, run: origin, verification }: Answered, run: Run): boolean {
  const answeredAt = verification.run.at;
  if (run.at <= answeredAt) return false;
  const same = subjectOf(run) === subjectOf(origin) ? run.findings.find(({ id }) => id === finding.id) : undefined;
  const mended = verification.state === 'mended';
  // The monitor's `at` is when the trouble began, so it is new when the finding has gone and come back.
  if (run.kind === 'status' && same) return mended || same.at !== finding.at;
  // A followed log keeps its old lines. Only new ones are a return.
  if (run.kind === 'explain' && same) return String(same.evidence) !== String(finding.evidence);
  if (run.kind === 'explain' && origin.kind === 'explain') return false;
  if (!mended || (run.kind === 'exchange' && run.request.fault)) return false;
  return run.findings.some(
    ({ cause, severity, at = run.at }) =>
      cause === finding.cause &&
      (severity !== 'info' || finding.severity === 'info') &&
      (run.kind !== 'status' || at > answeredAt),
  );
}
