import { Refusal } from '../../native-bridge/evidence/refusal';

/** Why this machine can be neither watched nor tested, or undefined on Linux. */
export const unsupportedPlatform = (): string | undefined =>
  process.platform === 'linux'
    ? undefined
    : 'Watching and testing GPUs needs Linux. On this system ipcscope can explain logs and open reports.';

export function requireLinux(): void {
  const reason = unsupportedPlatform();
  if (reason) throw new Refusal(reason, 'unavailable');
}
