// Mended needs a failure and then a pass of the same check, or a job that has run past the point where it failed.
import type { Finding } from '../../api/finding';
import { judgeRunAgain } from './job';
import { judgePass, type Retest } from './passes';
import {
  couldNotTell,
  isFailureOf,
  jobIdOf,
  type Judgement,
  runningJobOf,
  type SeenFinding,
  showsCause,
  stillThere,
} from './seen';

interface VerifyEvidence extends Omit<Retest, 'logged'> {
  /** The finding under Verify, if the engine has seen it. */
  origin?: SeenFinding;
  /** What this machine has shown since that finding's run, oldest first. */
  seen: SeenFinding[];
  /** The check as it was asked for, where `check` is that check for a restarted job. */
  asked?: Retest['check'];
}

const isLog = (origin?: SeenFinding) => origin?.run.kind === 'explain';

/** Whether a finding is about the same job, shell or GPUs. A log that is tied to no job may be about any. */
function sameSubject({ origin, status }: VerifyEvidence, finding: Finding, ofTest: boolean): boolean {
  if (!origin) return true;
  const job = jobIdOf(origin);
  if (finding.job) {
    return job ? [job, runningJobOf(origin, status.jobs)?.id].includes(finding.job) : isLog(origin);
  }
  if (ofTest) return true;
  // A finding about ipcscope's shell does not apply to a job, which has its own settings.
  if (job && !isLog(origin)) return false;
  const { gpus } = origin.finding;
  return !gpus.length || !finding.gpus.length || finding.gpus.some((gpu) => gpus.includes(gpu));
}

const isTest = ({ check }: Pick<VerifyEvidence, 'check'>) => check.kind !== 'host' && check.kind !== 'live';

function judgeStillThere(evidence: VerifyEvidence): Judgement | undefined {
  const { cause, run, status, origin } = evidence;
  const ofTest = isTest(evidence);
  const shown = run.findings.filter((one) => showsCause(one, cause, ofTest) && sameSubject(evidence, one, ofTest));
  const found = shown.find((one) => one.cause === cause) ?? shown[0];
  if (found) return stillThere(found.summary);

  // A test of ours can pass while the job itself goes on failing.
  const live = status.findings.find(
    (one) => one.cause === cause && one.severity !== 'info' && sameSubject(evidence, one, false),
  );
  if (!live) return undefined;
  if (!live.job || (origin && jobIdOf(origin))) return stillThere(live.summary);
  return couldNotTell(
    `The check passes, but a running job shows this cause: ${live.summary} Verify that finding in the Overview.`,
  );
}

function neverFailed({ check, run, origin }: VerifyEvidence): Judgement {
  if (origin?.run.kind === 'exchange' && origin.run.request.fault) {
    return couldNotTell(
      'This fault was injected by the test, so a pass without it shows nothing. Verify the finding that you reproduced.',
    );
  }
  const next = isLog(origin)
    ? 'Start the job again and explain its new log, or watch it in the Overview.'
    : origin?.finding.job
      ? 'Start the same command again, and verify when it has run for longer than before.'
      : 'Run the test or the job that showed it again.';
  if (isTest({ check }) && run.verdict === 'unknown') return couldNotTell(`${run.summary} ${next}`);
  return couldNotTell(`The check passes, but it was not seen to fail here before, so that proves nothing. ${next}`);
}

export function judgeVerification(evidence: VerifyEvidence): Judgement {
  const { cause, check, asked = check, run, status, origin, seen } = evidence;
  const stillShown = judgeStillThere(evidence);
  if (stillShown) return stillShown;

  const ofTest = isTest(evidence);
  // Doctor also judges jobs and settings that have no part in its pair tests.
  const other = run.findings.find(
    (one) =>
      one.severity === 'error' &&
      (check.kind === 'pairs' ? one.verify?.kind === 'pairs' : ofTest && sameSubject(evidence, one, true)),
  );
  if (other) return couldNotTell(`The test failed for another reason: ${other.summary} Fix that, then verify.`);

  const relevant = seen.filter((one) => one === origin || sameSubject(evidence, one.finding, ofTest));
  const failures = relevant.filter((one) => isFailureOf(one, cause, check) || isFailureOf(one, cause, asked));
  // A later failure may be narrower than the finding's own, or of a later start of the job. Both must be gone.
  const deciding = failures.filter((one) => one === origin || one === failures.at(-1));
  const logged = isLog(origin);
  const passes = deciding.map((one) => judgePass(one, { cause, check, run, status, logged }));
  const judged = passes.find(({ state }) => state !== 'mended') ?? passes[0];
  if (judged) return judged;

  const onJob = relevant.filter((one) => one.run.kind === 'status' && one.finding.cause === cause && one.job).at(-1);
  const ranAgain = origin && jobIdOf(origin) && onJob ? judgeRunAgain(onJob, status) : undefined;
  return ranAgain ?? neverFailed(evidence);
}
