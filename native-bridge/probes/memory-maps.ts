import type { Reading } from '../evidence/reading';
import { attempt, unread } from '../evidence/values';
import { readProc } from './jobs/proc-files';
import { Process } from './jobs/process';

/** /proc/PID/maps. Reading it takes the process's memory lock, which a hung driver call may hold for ever. */
export const readMaps = (pid: number): Reading<string> =>
  Process.open(pid)?.stat.blocked
    ? unread('untested', 'it is in uninterruptible sleep')
    : attempt(() => readProc(`${pid}/maps`));
