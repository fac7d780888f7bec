// All that has been read of some logs, and what it shows of the job's progress.
import type { Collectives } from './collectives';
import type { LogFacts } from './facts';
import type { MatchedLine } from './matched-lines';
import type { Stack } from './stacks';
import type { Reached } from './timeline';

export interface ParsedLogs {
  matchedLines: MatchedLine[];
  /** By source. */
  reached: Map<string, Reached>;
  facts: LogFacts;
  collectives: Collectives;
  stacks: Stack[];
  /** A log stops at this place, where jobs hang. */
  stall?: MatchedLine;
}

/** Whether every log that has this line shows one of these kinds of progress after it. */
export const isFollowedBy = (
  { last }: MatchedLine,
  reached: ParsedLogs['reached'],
  ...kinds: (keyof Reached)[]
): boolean => [...last].every(([source, at]) => kinds.some((kind) => (reached.get(source)?.[kind] ?? 0) > at));

/** Whether the job went on after an error. After an exception, a step of its start is not enough to show that. */
export const wentOn = (matched: MatchedLine, reached: ParsedLogs['reached']): boolean =>
  !matched.fatal && isFollowedBy(matched, reached, 'work', 'finish', ...(matched.raised ? [] : (['setup'] as const)));

export const hasFinished = ({ finish, work, start }: Reached): boolean => finish > Math.max(work, start);

export const hasWorked = (reached: ParsedLogs['reached']): boolean =>
  [...reached.values()].some(({ start, work, finish }) => Math.max(work, finish) > start);
