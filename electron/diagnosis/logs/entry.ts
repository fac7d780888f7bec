// What a line can match: a signature, a cell of the table of calls, or an error that neither knows.
import type { CauseId } from '../../api/cause-ids';
import { CONFIDENCES } from '../../api/constants';
import type { Cell } from '../calls/table';
import { causeOf } from '../registry';
import type { Groups, Signature } from './signature';

/** When several fit one line, the first here wins. A fallback quotes the error that it survived, so it is first. */
const KINDS = [
  'harmless',
  /** A fault of memory sharing. */
  'fault',
  /** A failure that is recognised as something else. */
  'other',
  /** A fault of memory sharing, unless an earlier failure explains it. */
  'symptom',
  'timeout',
  /** It may or may not be about sharing. */
  'doubt',
  /** A failure that is something else, unless an earlier failure explains it. */
  'ordinary',
  'hint',
  /** Someone asked the job to end. */
  'stop',
  /** What a job prints as it shuts down, whatever the cause. */
  'echo',
  /** An exception, or an error of the GPU or of sharing, that nothing here knows. */
  'unknown',
  /** Any other line that mentions an error. */
  'vague',
] as const;

export type Kind = (typeof KINDS)[number];

export interface Entry {
  kind: Kind;
  cause?: CauseId;
  signature: Omit<Signature, 'example'> & { example?: string };
  cell?: Cell;
}

export interface Match {
  entry: Entry;
  groups: Groups;
  /** The line, or the part of a long one that matched. */
  text: string;
  /** The program found that the machine lacks a feature, and says that it goes on without it. */
  survived?: boolean;
}

export function entryOf(cause: CauseId, signature: Entry['signature']): Entry {
  const { role } = signature;
  const other = causeOf(cause).inLogs === 'unrelated' && role !== 'hint' && (role ? 'ordinary' : 'other');
  return { kind: cause === 'harmless-fallback' ? 'harmless' : other || (role ?? 'fault'), cause, signature };
}

export const confidenceRank = ({ signature }: Entry): number => CONFIDENCES.indexOf(signature.confidence ?? 'likely');

/** The cause and what else fits. */
export const candidatesOf = ({ cause, signature }: Entry): CauseId[] => [
  ...(cause ? [cause] : []),
  ...(signature.alternatives ?? []),
];

/** At equal confidence, a signature says more than a call, and a call more than its error alone. */
const breadthOf = ({ cell }: Entry) => (cell ? 1 + Number(cell.operation === 'any') : 0);

export const byPrecedence = (a: Entry, b: Entry): number =>
  KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || confidenceRank(a) - confidenceRank(b) || breadthOf(a) - breadthOf(b);
