// A report has one verdict, from the findings of all that it holds.
import type { Exchange } from '../../../native-bridge/evidence/exchange';
import { livingRanks } from '../../../native-bridge/evidence/values';
import type { DoctorResult } from '../../api/doctor';
import type { ExchangeResult } from '../../api/exchange';
import type { Finding, Result } from '../../api/finding';
import type { Run } from '../../api/history';
import type { Status } from '../../api/status';
import { groupBy } from '../../present/grouping';
import { headlineOf } from '../../present/headline';
import { isOn } from '../../present/status/pairs';
import { gravestFirst, SEVERITIES } from '../../api/ranking';
import { resultOf } from '../../diagnosis/conclude';
import { severityIfMissing } from '../../diagnosis/rules/host/subjects';
import { isUnavailable } from '../../diagnosis/rules/refusal';
import { isStaged } from '../../history/outcomes';
import { exchangeCommand } from '../document/exchanges';

/** The most severe first, each once, with ids that stay unique. Of a job's repeated finding, the latest is kept. */
function mergeFindings(findings: Finding[]): Finding[] {
  const bySeverity = [...findings].sort(gravestFirst);
  const troubles = groupBy(bySeverity, ({ job, id, summary }) => (job ? id : id + summary)).map(([, [first]]) => first);
  const ids = new Set<string>();
  return groupBy(troubles, ({ cause, summary, job }) => `${cause} ${summary} ${job}`).map(([, [finding]], index) => {
    const id = ids.has(finding.id) ? `${finding.id}#r${index}` : finding.id;
    ids.add(id);
    return { ...finding, id };
  });
}

/** Of the exchanges that the report adds by itself, those that count: not broken on purpose, and not run again since. */
export const standingExchanges = (newestFirst: ExchangeResult[]): ExchangeResult[] =>
  groupBy(newestFirst, ({ request }) => exchangeCommand(request))
    .map(([, [latest]]) => latest)
    .filter((run) => !isStaged(run));

/** The host checks of now, with the pair tests of an earlier run that still hold. It has that run's time. */
export function withPairTests(checked: DoctorResult, tested: DoctorResult): DoctorResult {
  const checkedAgain = new Set(checked.checks.flatMap(({ causes }) => causes));
  const ofPairs = tested.findings.filter(({ cause, gpus }) => gpus.length > 0 || !checkedAgain.has(cause));
  const outcome = {
    at: tested.at,
    emulated: checked.emulated,
    healthy: tested.verdict === 'healthy' ? tested.summary : checked.summary,
    unknown: tested.verdict === 'unknown' ? tested.summary : undefined,
  };
  const result = resultOf(mergeFindings([...ofPairs, ...checked.findings]), outcome);
  return { ...checked, ...result, matrix: tested.matrix, skipped: tested.skipped };
}

const wasUnavailable = (run: Run): run is ExchangeResult & { exchange: Exchange } =>
  run.kind === 'exchange' && run.exchange !== undefined && isUnavailable(run.exchange);

/**
 * An exchange fails if the host lacks what it was told to test. For the host that is only information, unless a
 * running job uses that transport on the GPUs that refused it.
 */
function findingsAboutHost(run: Run, { jobs }: Status): Finding[] {
  if (!wasUnavailable(run)) return run.findings;
  const { ranks, errors, transport } = run.exchange;
  const refusers = errors.map((error) =>
    ranks.flatMap(({ rank, gpu }) => (rank === error.rank || rank === error.peer ? (gpu ?? []) : [])),
  );
  const needs = jobs.flatMap((job) => {
    const living = livingRanks(job);
    const there = refusers.some((gpus) => gpus.every((gpu) => living.some((rank) => isOn(rank, gpu))));
    return living.length && there ? severityIfMissing({ job }, transport) : [];
  });
  const severity = SEVERITIES.find((level) => needs.includes(level)) ?? 'info';
  return run.findings.map((one) => (one.severity === 'error' ? { ...one, severity, atFault: [] } : one));
}

/** `asked` are what the report is about: if one is unknown, so is the report. `others` only add findings. */
export function overallResult(asked: Run[], others: Run[], status: Status, emulated: boolean): Result {
  const heading = asked.find((run) => headlineOf(run) === 'not-ipc') ?? asked.find((run) => !wasUnavailable(run));
  return resultOf(mergeFindings([...asked, ...others].flatMap((run) => findingsAboutHost(run, status))), {
    emulated,
    healthy: heading?.summary ?? '',
    // With nothing but an unavailable transport, nothing was seen to work.
    unknown: (heading ? asked.find(({ verdict }) => verdict === 'unknown') : asked[0])?.summary,
  });
}
