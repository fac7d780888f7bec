import type { Reading, Unread } from '../../evidence/reading';
import { errorCode, messageOf, ok, unread } from '../../evidence/values';

const STATES: Record<string, Unread['state']> = {
  SYMBOL_MISSING: 'unsupported',
  // What libcuda says of an attribute that is newer than itself.
  CUDA_ERROR_INVALID_VALUE: 'unsupported',
  NVML_ERROR_NOT_SUPPORTED: 'unsupported',
  NVML_ERROR_FUNCTION_NOT_FOUND: 'unsupported',
  NVML_ERROR_ARGUMENT_VERSION_MISMATCH: 'unsupported',
  NVML_ERROR_NO_PERMISSION: 'denied',
  NVML_ERROR_TIMEOUT: 'timed-out',
};

export const unreadFrom = (error: unknown): Unread =>
  unread(STATES[errorCode(error) ?? ''] ?? 'failed', messageOf(error));

/** Turns the outcome of driver calls into a reading. */
export function driverReading<T>(read: () => T): Reading<T> {
  try {
    return ok(read());
  } catch (error) {
    return unreadFrom(error);
  }
}
