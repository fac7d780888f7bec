// Every signature in one list, and the search that finds the lines worth reading.
import { CAUSE_IDS } from '../../api/cause-ids';
import { ERROR_KEYWORDS } from '../calls/errors';
import { OPERATION_KEYWORDS } from '../calls/operations';
import { causeOf } from '../registry';
import { COLLECTIVE_KEYWORDS } from './collectives';
import { ECHOES, STOPS } from './echoes';
import { entryOf, type Entry } from './entry';
import { FACT_KEYWORDS } from './facts';
import { START_KEYWORDS } from './progress';
import { RECORD_KEYWORDS } from './records';
import { createKeywordFinder, type KeywordFinder } from './search/keyword-finder';
import { STACK_KEYWORDS } from './stacks';
import { TRACEBACK_KEYWORDS } from './tracebacks';
import { FAILURE_KEYWORDS } from './unknown-errors';

export const ENTRIES: Entry[] = [
  ...CAUSE_IDS.flatMap((cause) => causeOf(cause).signatures?.map((signature) => entryOf(cause, signature)) ?? []),
  ...STOPS.map((signature): Entry => ({ kind: 'stop', signature })),
  ...ECHOES.map((signature): Entry => ({ kind: 'echo', signature })),
];

/** The entries that a line with each keyword may fit. */
const BY_KEYWORD = new Map<string, Entry[]>();
for (const entry of ENTRIES) {
  for (const keyword of entry.signature.says ?? []) {
    BY_KEYWORD.set(keyword.toLowerCase(), [...(BY_KEYWORD.get(keyword.toLowerCase()) ?? []), entry]);
  }
}

export const KEYWORDS = [
  ...BY_KEYWORD.keys(),
  ...[ERROR_KEYWORDS, OPERATION_KEYWORDS, FAILURE_KEYWORDS, TRACEBACK_KEYWORDS, RECORD_KEYWORDS].flat(),
  ...[FACT_KEYWORDS, START_KEYWORDS, COLLECTIVE_KEYWORDS, STACK_KEYWORDS].flat(),
];

let finder: KeywordFinder | undefined;
export const keywordFinder = (): KeywordFinder => (finder ??= createKeywordFinder(KEYWORDS));

/** The entries whose words a text has, in the order in which they are declared. */
export function entriesFor(text: string): Entry[] {
  const found = new Set<Entry>();
  keywordFinder()(Buffer.from(text, 'latin1'), 0, (keyword) =>
    BY_KEYWORD.get(keyword)?.forEach((entry) => found.add(entry)),
  );
  return [...found].sort((a, b) => ENTRIES.indexOf(a) - ENTRIES.indexOf(b));
}
