import type { Status } from '../../api/status';
import { colours } from '../colours';
import { escapeControls } from '../terminal';
import { gpusText } from './gpus';
import { jobText } from './jobs';

export const statusDetails = (status: Status): string =>
  [gpusText(status), ...status.jobs.map((job) => jobText(status, job))].filter(Boolean).join('\n\n');

const PAINT = { error: colours.red, warning: colours.yellow, info: colours.cyan };

/** For a screen that does not scroll: each finding in a line, then the jobs, then the GPUs. */
export function statusBrief(status: Status): string {
  const findings = status.findings.map(
    ({ severity, cause, jobName, summary }) =>
      `${PAINT[severity](severity)} ${colours.bold(cause)}${jobName ? ` (${escapeControls(jobName)})` : ''}: ${escapeControls(summary)}`,
  );
  const jobs = status.jobs.map((job) => jobText(status, job));
  return [findings.join('\n'), ...jobs, gpusText(status)].filter(Boolean).join('\n\n');
}
