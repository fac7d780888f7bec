// Every signature in one list, and the search that finds the lines worth reading.
import escapeRegExp from 'escape-string-regexp';
import { memoize } from '../../../native-bridge/evidence/values';
import { CAUSE_IDS } from '../../api/cause-ids';
import { ERROR_KEYWORDS } from '../calls/errors';
import { OPERATION_KEYWORDS } from '../calls/operations';
import { causeOf } from '../registry';
import { COLLECTIVE_KEYWORDS } from './collectives';
import { ECHOES, STOPS } from './echoes';
import { entryOf, type Entry } from './entry';
import { FACT_KEYWORDS } from './facts';
import { RECORD_KEYWORDS } from './records';
import { STACK_KEYWORDS } from './stacks';
import { START_KEYWORDS } from './timeline';
import { TRACEBACK_KEYWORDS } from './tracebacks';
import { FAILURE_KEYWORDS } from './unknown-errors';

export const ENTRIES: Entry[] = [
  ...CAUSE_IDS.flatMap((cause) => causeOf(cause).signatures?.map((signature) => entryOf(cause, signature)) ?? []),
  ...STOPS.map((signature): Entry => ({ kind: 'stop', signature })),
  ...ECHOES.map((signature): Entry => ({ kind: 'echo', signature })),
];

export const KEYWORDS = [
  ...ENTRIES.flatMap(({ signature }) => signature.says ?? []),
  ...[ERROR_KEYWORDS, OPERATION_KEYWORDS, FAILURE_KEYWORDS, TRACEBACK_KEYWORDS, RECORD_KEYWORDS].flat(),
  ...[FACT_KEYWORDS, START_KEYWORDS, COLLECTIVE_KEYWORDS, STACK_KEYWORDS].flat(),
];

/** The longest first, so that a match also holds every shorter keyword that starts at the same place. */
const KEYWORD = new RegExp(
  [...KEYWORDS]
    .sort((a, b) => b.length - a.length)
    .map(escapeRegExp)
    .join('|'),
  'gi',
);

export function nextKeyword(text: string, from: number): RegExpExecArray | null {
  KEYWORD.lastIndex = from;
  return KEYWORD.exec(text);
}

const entriesSaying = memoize((words) =>
  ENTRIES.filter(({ signature }) => signature.says?.some((keyword) => words.includes(keyword.toLowerCase()))),
);

/** The entries whose words a text has, in the order in which they are declared. */
export function entriesFor(text: string): Entry[] {
  let words = '';
  for (let found = nextKeyword(text, 0); found; found = nextKeyword(text, found.index + 1)) words += `${found[0]}\n`;
  return entriesSaying(words.toLowerCase());
}
