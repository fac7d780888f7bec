// Whether one job is another one started again. The monitor and Verify use this one rule.
import type { Job } from '../../native-bridge/evidence/jobs';

/** An exit is noticed up to two samples after it happened, and a start time is exact only to a second. */
const NOTICE_MS = 2000;

const MODEL = / (?:--model(?:-path)?|serve)[ =]([^-\s]\S*)/;
const SCRIPT = /([^\s/]+\.py)(?: |$)/;
const PORT = / --port[ =](\d+)/;
/** A path that is numbered or dated, such as runs/7 or out-2026-01-05, is new for each start. */
const PER_RUN = /\/\d+$|\d{4}/;

/** The words that are neither flags nor numbers: the program, modules, paths and other names. */
const namesIn = (command: string) =>
  command
    .replace(/^\S*python[\d.]* /, '')
    .split(/[ =]/)
    .filter((word) => !word.startsWith('-') && Number.isNaN(Number(word)) && !PER_RUN.test(word));

/** A fix may add a flag, drop one or change a number. A different script, model or port makes another job. */
function isSameCommand(job: Job, other: Job): boolean {
  const [before, after] = [job.launcher.command.join(' '), other.launcher.command.join(' ')];
  const differs = (pattern: RegExp) => pattern.exec(before)?.[1] !== pattern.exec(after)?.[1];
  if (!before || !after || [MODEL, SCRIPT, PORT].some(differs)) return false;
  // A server is known by its model and port. For any other program, a changed name may select different work.
  if ((job.framework === 'sglang' || job.framework === 'vllm') && MODEL.test(before)) return true;
  const [was, is] = [namesIn(before), namesIn(after)];
  return was.every((name) => is.includes(name)) || is.every((name) => was.includes(name));
}

/** Infinity while a rank lives. */
export const endOf = ({ ranks }: Job): number => Math.max(...ranks.map(({ exitedAt = Infinity }) => exitedAt));

/** `endedAt` is for a `job` that was recorded while it still ran. */
export function isRestartOf(job: Job, later: Job, endedAt = endOf(job)): boolean {
  const since = Math.max(job.startedAt ?? 0, endedAt - NOTICE_MS);
  return later.framework === job.framework && (later.startedAt ?? 0) > since && isSameCommand(job, later);
}
