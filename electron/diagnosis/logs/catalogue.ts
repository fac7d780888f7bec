// Every signature in one list, and the search that finds the lines worth trying them on.
import { CAUSE_IDS, type CauseId } from '../../api/cause-ids';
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
  /** The signature's `says` in lower case. */
  words?: string[];
}

/** When several fit one line, the lowest wins: the surest and most specific. A fallback quotes the error it survived. */
function precedence({ cause, signature: { role, confidence = 'likely' } }: Entry): number {
  if (cause === 'harmless-fallback') return 0;
  if (!cause) return 10;
  if (role === 'hint' || role === 'doubt') return 9;
  if (cause === 'not-ipc') return role ? 8 : 4;
  return (role ? 5 : 1) + ['confirmed', 'likely', 'possible'].indexOf(confidence);
}

export const ENTRIES: Entry[] = [
  ...CAUSE_IDS.flatMap((cause) => causeOf(cause).signatures.map((signature) => ({ cause, signature }))),
  ...ECHOES.map((signature) => ({ signature })),
]
  .map((entry) => ({ ...entry, words: entry.signature.says?.map((word) => word.toLowerCase()) }))
  .sort((a, b) => precedence(a) - precedence(b));

/** Stands for every exception that no signature knows. */
export const OTHER_EXCEPTION: Entry = {
  cause: 'not-ipc',
  signature: { example: 'ValueError: max_model_len is too large', role: 'symptom', confidence: 'possible' },
};

export const CLUES = [
  ...new Set([
    ...ENTRIES.flatMap(({ signature: { says, cuda = [] } }) => says ?? cuda.map(cudaMessage)),
    ...CUDA_CLUES,
    ...RECORD_CLUES,
    TRACEBACK_CLUE,
  ]),
];

let finder: ClueFinder | undefined;
export const clueFinder = (): ClueFinder => (finder ??= createClueFinder(CLUES));
