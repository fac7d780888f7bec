import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { distPath } from '../../native-bridge/workers/paths';

export const CLI = distPath('cli.cjs');

/** Starts the built command. `shell` runs first in a shell that then starts it, as in `ulimit -n 64`. */
export function startCli(args, { env = {}, input = '', shell = '' } = {}) {
  const command = [process.execPath, CLI, ...args];
  const [file, ...rest] = shell ? ['bash', '-c', `${shell}; "$@"; exit $?`, 'bash', ...command] : command;
  const child = spawn(file, rest, { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise((resolve) => child.on('close', (code, signal) => resolve({ code, signal, ...output })));
  return { child, output, done };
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
