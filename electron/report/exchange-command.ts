import type { ExchangeRequest } from '../api/exchange-request';
import { exchangeRequest } from '../diagnosis/checks';

/** The command line that runs this test, without the flags that are at their defaults. */
export function exchangeCommand(request: ExchangeRequest): string {
  const { sizeBytes, timeoutSeconds, fault, ...named } = request;
  const defaults: Record<string, unknown> = exchangeRequest({});
  const flags = { ...named, size: sizeBytes, timeout: timeoutSeconds, fault: fault && `${fault.name}@${fault.rank}` };
  const given = Object.entries(flags).filter(([flag, value]) => value !== undefined && value !== defaults[flag]);
  return ['ipcscope exchange', ...given.map(([flag, value]) => `--${flag} ${String(value)}`)].join(' ');
}
