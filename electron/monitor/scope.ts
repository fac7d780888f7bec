import { Refusal } from '../../native-bridge/evidence/refusal';

export function parsePid(text: string, from: string): number {
  if (!/^[1-9]\d{0,9}$/.test(text)) throw new Refusal(`${from} must be a process id, not "${text}".`);
  return Number(text);
}

/** The process that IPCSCOPE_WATCH_PID limits the scan to, with its descendants. */
export const watchedPid = ({ IPCSCOPE_WATCH_PID: text }: NodeJS.ProcessEnv): number | undefined =>
  text ? parsePid(text, 'IPCSCOPE_WATCH_PID') : undefined;
