import type { Job } from '../../native-bridge/evidence/jobs';
import { attempt, valueOf } from '../../native-bridge/evidence/values';
import type { Finding, Result } from '../api/finding';
import type { Status } from '../api/status';
import { resultOf } from '../diagnosis/conclude';
import { createLogAnalyzer } from '../diagnosis/logs/analyzer';
import { startMonitor } from '../monitor/monitor';
import { type Ending, startCommand } from '../monitor/run/command';
import { Witness } from '../monitor/witness';

/** Faster than the window's, since a rank can fill its fd table and die within a second. */
const SAMPLE_EVERY_MS = 250;
/** A live finding bears on a failure if it was there this shortly before the end. */
const RECENT_MS = 10_000;

const describe = ({ code, signal }: Ending) =>
  signal ? `The job was ended by ${signal}.` : `The job exited with code ${code}.`;

/** What the output says comes first; a live finding adds a cause, or its evidence to the same cause. */
function merge(logged: Finding[], live: Finding[]): Finding[] {
  const liveOnly = live.filter(({ cause }) => !logged.some((finding) => finding.cause === cause));
  const order = ['error', 'warning', 'info'];
  return [...logged, ...liveOnly].sort((a, b) => order.indexOf(a.severity) - order.indexOf(b.severity));
}

/** Runs a job to its end while watching its output and its ranks, and explains it if it fails. */
export async function runJob(
  command: string[],
  env: NodeJS.ProcessEnv,
): Promise<{ ending: Ending; explanation?: Result }> {
  const analyzer = createLogAnalyzer();
  const witness = new Witness();
  const live = new Map<string, { finding: Finding; seenAt: number }>();
  let emulated = false;

  // Whatever goes wrong in watching the job must not reach the job.
  const { pid, ended } = startCommand(command, env, (chunk, source) => attempt(() => analyzer.push(chunk, source)));
  const asTyped = (job: Job): Job =>
    job.launcher.pid === process.pid ? { ...job, launcher: { pid: pid ?? 0, command } } : job;
  function onStatus({ at, jobs, findings, ...status }: Status): void {
    witness.note(jobs.map(asTyped));
    emulated = status.emulated;
    for (const finding of findings) if (finding.severity !== 'info') live.set(finding.id, { finding, seenAt: at });
    for (const [id, { seenAt }] of live) if (at - seenAt > RECENT_MS) live.delete(id);
  }
  const options = { env, pid: process.pid, commandPid: pid, intervalMs: SAMPLE_EVERY_MS, onStatus, onError() {} };
  const monitor = valueOf(attempt(() => startMonitor(options)));

  const ending = await ended;
  const failed = ending.code !== 0 && !ending.unstarted;
  if (failed) await monitor?.sample().catch(() => {});
  await monitor?.stop();
  if (!failed) return { ending };

  analyzer.end('stdout');
  analyzer.end('stderr');
  const logged = analyzer.result({ jobs: witness.jobs, situation: { command }, emulated }).findings;
  const findings = merge(
    logged.map((finding) => (finding.severity === 'info' ? finding : witness.sign(finding))),
    [...live.values()].map(({ finding }) => finding),
  );
  const lead = findings[0]?.summary ?? 'Nothing in its output or its ranks points to memory sharing.';
  const summary = `${describe(ending)} ${lead}`;
  const explanation = { ...resultOf(findings, { emulated, healthy: summary, unknown: summary }), summary };
  // An operator who stops a job that shows no trouble needs no word from us.
  const stopped =
    ending.signal === 'SIGINT' || ending.signal === 'SIGTERM' || ending.code === 130 || ending.code === 143;
  return stopped && !findings.some(({ cause }) => cause !== 'harmless-fallback') ? { ending } : { ending, explanation };
}
