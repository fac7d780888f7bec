import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { distPath } from '../../native-bridge/workers/paths';
import { startProgram } from './program';

export const CLI = distPath('cli.cjs');

/** Starts the built command. `shell` runs first in a shell that then starts it, as in `ulimit -n 64`. */
export function startCli(args, { shell = '', ...options } = {}) {
  const command = [process.execPath, CLI, ...args];
  const words = shell ? ['bash', '-c', `${shell}; "$@"; exit $?`, 'bash', ...command] : command;
  return startProgram(words, options);
}

export const runCli = (args, options?) => startCli(args, options).done;

export async function runCliJson(args, options?) {
  const run = await runCli([...args, '--json'], options);
  if (!run.stdout) throw new Error(`ipcscope ${args.join(' ')} exited ${run.code} with no JSON:\n${run.stderr}`);
  return { ...run, json: JSON.parse(run.stdout) };
}

/** A folder that lasts as long as the current test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'ipcscope-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
