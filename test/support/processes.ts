import { readdirSync, readFileSync } from 'node:fs';
import { attempt, valueOf } from '../../native-bridge/evidence/values';

export const procFile = (pid, name) => valueOf(attempt(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'))) ?? '';

export const statOf = (pid) =>
  procFile(pid, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ');

export const childrenOf = (parent) =>
  readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid && Number(statOf(pid)[1]) === parent);

/** A zombie counts as gone: an orphan may wait for an init that never reaps. */
export const stillRunning = (pids) => pids.filter((pid) => /^[^Z]/.test(statOf(pid)[0]));
