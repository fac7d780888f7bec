// A report has one verdict, from the findings of all that it holds.
import type { DoctorResult } from '../../api/doctor';
import type { ExchangeResult } from '../../api/exchange';
import type { Finding, Result } from '../../api/finding';
import { groupBy } from '../../present/grouping';
import { headlineOf } from '../../present/headline';
import { gravestFirst } from '../../api/ranking';
import { resultOf } from '../../diagnosis/conclude';
import { isStaged } from '../../history/outcomes';
import { exchangeCommand } from '../exchange-command';

/** The most severe first, each once, with ids that stay unique. A job's lasting trouble is told as it was last seen. */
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

/** Of tests that nobody chose for the report, those that still speak of the host: not staged, and not run again. */
export const standingExchanges = (newestFirst: ExchangeResult[]): ExchangeResult[] =>
  groupBy(newestFirst, ({ request }) => exchangeCommand(request))
    .map(([, [latest]]) => latest)
    .filter((run) => !isStaged(run));

/** Today's host checks, with the pair tests of an earlier run that still hold, and the time of those. */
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

/** `asked` are what the report is about, so a doubt of theirs is the report's. `others` only add findings. */
export function overallResult(asked: Result[], others: Result[], emulated: boolean): Result {
  return resultOf(mergeFindings([...asked, ...others].flatMap(({ findings }) => findings)), {
    emulated,
    healthy: (asked.find((result) => headlineOf(result) === 'not-ipc') ?? asked[0])?.summary ?? '',
    unknown: asked.find(({ verdict }) => verdict === 'unknown')?.summary,
  });
}
