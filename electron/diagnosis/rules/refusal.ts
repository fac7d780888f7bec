// Whether a refused test is unavailable or failed. Doctor, exchanges, history and reports all ask here.
import type { Exchange, RankError, Transport } from '../../../native-bridge/evidence/exchange';
import { causeOf } from '../registry';
import { causeOfCall } from './exchange/call';
import { isEcho } from './exchange/judge-exchange';

/** The test process hit its own limits, such as EMFILE. The test failed, but that says nothing about the link. */
export const isOwnLimit = (error: RankError, transport: Transport): boolean =>
  causeOf(causeOfCall(error, transport).cause).dependsOnShell ?? false;

/**
 * Whether a call was refused only because the host lacks the feature. Any other error is a failure.
 * `advertised` is what the driver said of that feature beforehand, where that is known.
 */
export function isUnavailableError(error: RankError, transport: Transport, advertised = error.peerAccess): boolean {
  if (error.kind !== 'call') return false;
  const { missingFeature, dependsOnShell } = causeOf(causeOfCall(error, transport).cause);
  if (advertised === false) return !dependsOnShell;
  return advertised ? missingFeature === 'always' : missingFeature !== undefined;
}

/** Whether an exchange failed only because the host lacks its transport, or P2P between its GPUs. */
export function isUnavailable({ errors, transport }: Exchange): boolean {
  const own = errors.filter((error) => !isEcho(error, errors));
  return own.length > 0 && own.every((error) => isUnavailableError(error, transport));
}
