import type { Job } from '../../../../native-bridge/evidence/jobs';
import type { Result } from '../../../api/finding';
import { sentence } from '../../../api/format';
import { gravestFirst } from '../../../api/ranking';
import type { Ending } from '../../../api/run';
import { conclude, resultOf } from '../../conclude';
import type { Here } from '../../logs/here';
import { onRanks } from './evidence';
import { describeExit } from './exits';

/** The rank that failed while its peers still ran: once one dies, a launcher soon ends the rest. */
function firstToFail(job: Job) {
  const failed = job.ranks.filter(({ exit }) => exit?.code !== 0);
  const [rank, next] = failed.sort((a, b) => (a.exitedAt ?? Infinity) - (b.exitedAt ?? Infinity));
  const alone = rank && next && (rank.exitedAt ?? Infinity) < (next.exitedAt ?? Infinity);
  return alone && job.framework !== 'other' ? [{ job, rank }] : [];
}

/** Whether it ended as a job does when its operator stops it. */
export const wasStopped = ({ code, signal }: Ending): boolean =>
  signal === 'SIGINT' || signal === 'SIGTERM' || code === 130 || code === 143;

/** The verdict on a job that has ended: what its output says comes first, then what was seen of its ranks. */
export function judgeRun(ending: Ending, logged: Result, { jobs, suspicions = [], emulated = false }: Here): Result {
  const { code, signal, unstarted } = ending;
  const how = signal ? `The job was ended by ${signal}.` : `The job exited with code ${code}.`;
  if (unstarted || code === 0) return resultOf([], { emulated, healthy: how, unknown: unstarted });

  const unrelated = logged.findings.find(({ cause }) => cause === 'not-ipc');
  // Then the death of a rank is no cause, but only how that cause ended the job.
  const explained = unrelated !== undefined || logged.verdict === 'failing';
  const [first] = wasStopped(ending) ? [] : jobs.flatMap(firstToFail);
  const seen = suspicions.filter(
    ({ cause }) => !(explained && cause === 'peer-died') && !logged.findings.some((each) => each.cause === cause),
  );
  if (first && !explained && ![...seen, ...logged.findings].some(({ cause }) => cause === 'peer-died')) {
    seen.push({
      ...onRanks(first.job, [first.rank]),
      cause: 'peer-died',
      severity: 'error',
      confidence: 'likely',
      summary: `Rank ${first.rank.rank} exited before its peers, and its output does not say why.`,
      evidence: [describeExit(first.rank)],
      nextTest: 'The kernel’s log says whether it was killed for memory.',
    });
  }

  const findings = [...logged.findings, ...conclude(seen)].sort(gravestFirst);
  const trouble = findings.find(({ severity }) => severity !== 'info');
  const why = (trouble ?? unrelated)?.summary ?? 'Nothing in its output or its ranks points to memory sharing.';
  const who = first && explained ? ` ${sentence(describeExit(first.rank))}, before its peers.` : '';
  const summary = `${how} ${why}${who}`;
  return { ...resultOf(findings, { emulated, healthy: summary, unknown: unrelated ? undefined : summary }), summary };
}
