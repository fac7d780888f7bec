// Every signature in one list, and the search that finds the lines worth trying them on.
import { CAUSE_IDS, type CauseId } from '../../api/cause-ids';
import { CONFIDENCES } from '../../api/ranking';
import { causeOf } from '../registry';
import { createClueFinder, type ClueFinder } from './clue-finder';
import { CUDA_CLUES, cudaMessage } from './cuda-errors';
import { ECHOES } from './echoes';
import { RECORD_CLUES } from './records';
import type { Signature } from './signature';
import { TRACEBACK_CLUE } from './tracebacks';

export interface Entry {
  /** An echo has none. */
  cause?: CauseId;
  signature: Signature;
}

export const isUnrelated = (cause?: CauseId): boolean => !!cause && causeOf(cause).inLogs === 'unrelated';

/** When several fit one line, the lowest wins: the surest and most specific. A fallback quotes the error it survived. */
function precedence({ cause, signature: { role, confidence = 'likely' } }: Entry): number {
  if (cause === 'harmless-fallback') return 0;
  if (!cause) return 10;
  if (role === 'hint' || role === 'doubt') return 9;
  if (isUnrelated(cause)) return role ? 8 : 4;
  return (role ? 5 : 1) + CONFIDENCES.indexOf(confidence);
}

export const ENTRIES: Entry[] = [
  ...CAUSE_IDS.flatMap((cause) => causeOf(cause).signatures.map((signature) => ({ cause, signature }))),
  ...ECHOES.map((signature) => ({ signature })),
].sort((a, b) => precedence(a) - precedence(b));

/** Stands for every exception that no signature knows. */
export const OTHER_EXCEPTION: Entry = {
  cause: 'not-ipc',
  signature: { example: 'ValueError: max_model_len is too large', role: 'symptom', confidence: 'possible' },
};

/** The entries that a line with each clue may fit. */
const BY_CLUE = new Map<string, Entry[]>();
for (const entry of ENTRIES) {
  const { says, cuda = [] } = entry.signature;
  for (const clue of says ?? [...cuda.map(cudaMessage), ...CUDA_CLUES]) {
    BY_CLUE.set(clue.toLowerCase(), [...(BY_CLUE.get(clue.toLowerCase()) ?? []), entry]);
  }
}

export const CLUES = [...BY_CLUE.keys(), ...RECORD_CLUES, TRACEBACK_CLUE];

let finder: ClueFinder | undefined;
export const clueFinder = (): ClueFinder => (finder ??= createClueFinder(CLUES));

export const byPrecedence = (a: Entry, b: Entry): number => ENTRIES.indexOf(a) - ENTRIES.indexOf(b);

/** The entries whose words a text has. */
export function entriesFor(text: string): Entry[] {
  const found = new Set<Entry>();
  clueFinder()(Buffer.from(text, 'latin1'), 0, (clue) => BY_CLUE.get(clue)?.forEach((entry) => found.add(entry)));
  return [...found].sort(byPrecedence);
}
