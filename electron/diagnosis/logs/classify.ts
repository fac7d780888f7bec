// Gives each matched line its role: a cause, an echo (a result of a cause), unrelated, harmless or context.
import type { CauseId } from '../../api/cause-ids';
import type { LogEvent } from '../../api/logs';
import { causeOf } from '../registry';
import { likeliestCause, hintsOf } from './likeliest-cause';
import type { LocalEvidence } from './local-evidence';
import { is, isExitWarning, isHarmless, isSharingFault, shows, type MatchedLine } from './matched-lines';
import { hasFinished, isFollowedBy, wentOn, type ParsedLogs } from './parsed-logs';
import { firstFailure, rootFaults } from './root-cause';
import { clockOf, inOrderOfTime } from './time';
import { SHUTDOWN_MS } from './timeline';
import { UNKNOWN_SHARING_ERROR } from './unknown-errors';

export interface ClassifiedLine extends MatchedLine {
  role: LogEvent['role'];
  /** Its entry's cause, or the alternative that other evidence supports. */
  cause?: CauseId;
  /** The lines that support that cause. */
  hints: MatchedLine[];
  /** The job went on after it, or had been asked to end before it. */
  ignorable: boolean;
  /** It is no error, but the place where the log stops. */
  stopsHere?: boolean;
}

/** A sharing call failed, with an error that the table lacks. */
const hasUnlistedError = ({ entry }: MatchedLine) => entry.cell !== undefined && entry.cell.error === undefined;
/** Sharing failed in a way that the table does not know. NCCL's own warnings are of too many kinds to say so. */
const isUnknownSharingError = (matched: MatchedLine) =>
  !matched.notice &&
  (hasUnlistedError(matched) || matched.entry === UNKNOWN_SHARING_ERROR) &&
  !matched.text.includes('NCCL WARN');

/** Tells the errors that did not end a job: it recovered from them, or had been asked to end before them. */
function ignorableTest(all: MatchedLine[], { reached }: ParsedLogs, local?: LocalEvidence) {
  const succeeded = local?.exit?.code === 0;
  const stops = all.filter(is('stop'));
  const followsStop = (stop: MatchedLine, matched: MatchedLine) => {
    if (stop.entry.signature.role)
      return (is('echo')(matched) || isExitWarning(matched)) && all.indexOf(stop) < all.indexOf(matched);
    const delay = clockOf(matched.lastTime) - clockOf(stop.lastTime);
    return stop.first.source !== matched.first.source && delay >= 0 && delay < SHUTDOWN_MS;
  };
  return (matched: MatchedLine) => {
    if (matched.afterStop || stops.some((stop) => followsStop(stop, matched))) return true;
    const ofLog = reached.get(matched.first.source);
    if (isExitWarning(matched)) {
      return succeeded || (!!ofLog && hasFinished(ofLog)) || isFollowedBy(matched, reached, 'work');
    }
    // Such as a socket's "Too many open files": no sharing call is named, and the job did its work.
    if (succeeded && matched.entry.cell?.operation === 'any' && !matched.raised) return true;
    if ((hasUnlistedError(matched) && !matched.raised) || (is('timeout')(matched) && shows(matched) !== 'wait'))
      return !matched.fatal && isFollowedBy(matched, reached, 'work', 'finish');
    return !is('fault', 'symptom', 'timeout')(matched) && wentOn(matched, reached);
  };
}

/** A call for what a stock machine may lack, which the job then worked without. */
const wasOptional = (matched: MatchedLine, { reached }: ParsedLogs) =>
  matched.entry.cell &&
  causeOf(matched.entry.cause as CauseId).inLogs === 'optional' &&
  !matched.raised &&
  isFollowedBy(matched, reached, 'work', 'finish');

/** The matched lines in order of time, each with its role. */
export function classify(parsed: ParsedLogs, local?: LocalEvidence): ClassifiedLine[] {
  const all = inOrderOfTime(parsed.matchedLines).map((each) =>
    wasOptional(each, parsed) ? { ...each, survived: true } : each,
  );
  const ignorable = new Set(all.filter(ignorableTest(all, parsed, local)));
  const errors = all.filter((each) => !isHarmless(each) && !is('hint', 'stop')(each));
  const failures = errors.filter((each) => !ignorable.has(each));
  const causes = new Map(all.map((each) => [each, likeliestCause(each, all, parsed.facts.hosts, local)]));

  const roots = rootFaults(failures, parsed);
  // A sharing error that the job recovered from may still have made it use a slower path.
  const recovered = errors.find((each) => !each.afterStop && isUnknownSharingError(each));
  const root = roots.length ? undefined : (firstFailure(failures) ?? recovered);
  const mainFaults = root && is('doubt', 'timeout')(root) ? [root] : roots;
  const found = new Set(mainFaults.map((each) => causes.get(each)));
  // A failure of another kind is reported too, unless the root cause led to it.
  const firstOther = errors.find((each) => is('other')(each) && !each.afterStop);
  const isIndependent = (matched: MatchedLine) =>
    matched === firstOther &&
    (ignorable.has(matched) ||
      matched.entry.signature.suggests !== undefined ||
      roots.some((each) => all.indexOf(each) > all.indexOf(matched)));

  function judge(matched: MatchedLine): Pick<ClassifiedLine, 'role' | 'cause'> {
    const cause = causes.get(matched);
    if (is('hint', 'stop')(matched)) return { role: 'context', cause };
    if (isHarmless(matched)) return { role: 'harmless', cause };
    if (isSharingFault(matched) && found.has(cause) && (matched === root || !ignorable.has(matched)))
      return { role: 'cause', cause };
    if (matched === root && !is('other', 'ordinary')(matched)) return { role: 'cause', cause: 'unknown-error' };
    if (matched === root || isIndependent(matched)) return { role: 'unrelated', cause };
    return { role: ignorable.has(matched) && !matched.afterStop && !is('echo')(matched) ? 'harmless' : 'echo' };
  }
  return all.map((matched) => {
    const { role, cause } = judge(matched);
    const hints = role === 'cause' ? hintsOf(cause, matched, all) : [];
    return { ...matched, role, cause, hints, ignorable: ignorable.has(matched) };
  });
}
