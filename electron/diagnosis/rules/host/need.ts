import type { Transport } from '../../../../native-bridge/evidence/exchange';
import type { Severity } from '../../../api/finding';
import type { Subject } from './subjects';

/**
 * How grave it is that a subject lacks a transport. A stock workstation lacks several, so for the shell that is only
 * information, and for a job that uses another it is nothing at all.
 */
export function gravityOfLacking({ job }: Pick<Subject, 'job'>, transport: Transport): Severity | undefined {
  if (!job) return 'info';
  if (job.transport?.value !== transport) return undefined;
  return job.transport.basis === 'observed' ? 'error' : 'warning';
}
