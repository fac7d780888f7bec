// The errors that did not end a job: it recovered from them, or had been asked to end before them.
import type { CauseId } from '../../api/cause-ids';
import { causeOf } from '../registry';
import { is, isExitWarning, hasUnlistedError, shows } from './line-kinds';
import type { LocalEvidence } from './local-evidence';
import type { MatchedLine } from './matched-lines';
import { hasFinished, isFollowedBy, wentOn, type ParsedLogs } from './parsed-logs';
import { parseTime } from './time';
import { SHUTDOWN_MS } from './timeline';

export function ignorableTest(
  all: MatchedLine[],
  { reached }: ParsedLogs,
  local?: LocalEvidence,
): (matched: MatchedLine) => boolean {
  const succeeded = local?.exit?.code === 0;
  const stops = all.filter(is('stop'));
  const timeOf = ({ lastTime = '' }: MatchedLine) => parseTime(lastTime, 2000) ?? NaN;
  const followsStop = (stop: MatchedLine, matched: MatchedLine) => {
    if (stop.entry.signature.role)
      return (is('echo')(matched) || isExitWarning(matched)) && all.indexOf(stop) < all.indexOf(matched);
    const delay = timeOf(matched) - timeOf(stop);
    return stop.first.source !== matched.first.source && delay >= 0 && delay < SHUTDOWN_MS;
  };
  return (matched) => {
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
export const wasOptional = (matched: MatchedLine, { reached }: ParsedLogs) =>
  matched.entry.cell &&
  causeOf(matched.entry.cause as CauseId).inLogs === 'optional' &&
  !matched.raised &&
  isFollowedBy(matched, reached, 'work', 'finish');
