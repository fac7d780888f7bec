// Gives each matched line its role: a cause, an echo (a result of a cause), unrelated, harmless or context.
import type { CauseId } from '../../api/cause-ids';
import type { LogEvent } from '../../api/logs';
import { ignorableTest, wasOptional } from './ignorable';
import { likeliestCause, hintsOf } from './likeliest-cause';
import { is, isHarmless, isSharingFault, isUnknownSharingError } from './line-kinds';
import type { LocalEvidence } from './local-evidence';
import type { MatchedLine } from './matched-lines';
import type { ParsedLogs } from './parsed-logs';
import { firstFailure, rootFaults } from './root-cause';
import { inOrderOfTime } from './time';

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

/** The matched lines in order of time, each with its role. */
export function classify(parsed: ParsedLogs, local?: LocalEvidence): ClassifiedLine[] {
  const all = inOrderOfTime(parsed.matchedLines).map((each) =>
    wasOptional(each, parsed) ? { ...each, survived: true } : each,
  );
  const isIgnorable = ignorableTest(all, parsed, local);
  const ignorable = new Set(all.filter(isIgnorable));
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
