import type { Status } from '../../api/status';
import { stateCell } from '../../present/cells';
import { colours } from '../colours';
import { escapeControls, paint } from '../terminal';
import { gpusText } from './gpus';
import { jobText } from './jobs';

export const statusDetails = (status: Status): string =>
  [gpusText(status), ...status.jobs.map((job) => jobText(status, job))].filter(Boolean).join('\n\n');

/** For a screen that does not scroll: each finding in a line, then the jobs, then the GPUs. */
export function statusBrief(status: Status): string {
  const findings = status.findings.map(
    ({ severity, cause, jobName, summary }) =>
      `${paint(stateCell(severity, severity))} ${colours.bold(cause)}${jobName ? ` (${escapeControls(jobName)})` : ''}: ${escapeControls(summary)}`,
  );
  const jobs = status.jobs.map((job) => jobText(status, job));
  return [findings.join('\n'), ...jobs, gpusText(status)].filter(Boolean).join('\n\n');
}
