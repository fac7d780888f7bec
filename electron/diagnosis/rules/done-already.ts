import type { Finding } from '../../api/finding';

/** A step that says to run a command is no help in that command's own output. */
export const withoutSteps = (findings: Finding[], justRun: RegExp): Finding[] =>
  findings.map((finding) => ({
    ...finding,
    fixes: finding.fixes.filter(({ command = '' }) => !justRun.test(command)),
  }));
