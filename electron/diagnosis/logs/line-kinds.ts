// Questions about the kind of a matched line.
import type { Kind } from './entry';
import type { MatchedLine } from './matched-lines';
import { SHARING_WARNING, UNKNOWN_SHARING_ERROR } from './unknown-errors';

export const is =
  (...kinds: Kind[]) =>
  ({ entry }: MatchedLine) =>
    kinds.includes(entry.kind);
export const shows = ({ entry }: MatchedLine) => entry.signature.shows;
export const isHarmless = ({ entry, survived }: MatchedLine) => survived ?? entry.kind === 'harmless';
export const isAboutSharing = ({ entry }: MatchedLine) => entry === UNKNOWN_SHARING_ERROR || entry === SHARING_WARNING;
/** PyTorch's warning at exit, which follows any end of a job. */
export const isExitWarning = ({ entry }: MatchedLine) =>
  entry.cause === 'producer-exited' && entry.signature.shows === 'state';
export const isKill = (matched: MatchedLine) => matched.entry.cause === 'peer-died' && shows(matched) === 'death';
/** A sharing call failed, with an error that the table lacks. */
export const hasUnlistedError = ({ entry }: MatchedLine) => entry.cell !== undefined && entry.cell.error === undefined;
export const isDeath = (matched: MatchedLine) => shows(matched) === 'death';
export const isDeathBySignal = (matched: MatchedLine) =>
  isDeath(matched) && matched.entry.signature.suggests === 'peer-died';
export const isSharingFault = (matched: MatchedLine) =>
  !matched.survived && is('fault', 'symptom', 'doubt', 'timeout')(matched);
/** Sharing failed in a way that the table does not know. NCCL's own warnings are of too many kinds to say so. */
export const isUnknownSharingError = (matched: MatchedLine) =>
  !matched.notice &&
  (hasUnlistedError(matched) || matched.entry === UNKNOWN_SHARING_ERROR) &&
  !matched.text.includes('NCCL WARN');
