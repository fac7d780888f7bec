import { spawn } from 'node:child_process';
import { onTestFinished } from 'vitest';

/** Starts a program that cannot outlast the current test. A variable given as undefined is removed. */
export function startProgram([file, ...args], { env = {}, input = '', cwd = undefined } = {}) {
  const child = spawn(file, args, { env: { ...process.env, ...env }, cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise((resolve) => child.on('close', (code, signal) => resolve({ code, signal, ...output })));
  return { child, output, done };
}

/** Its stdout. Any exit code but 0 fails the test, with all that it printed. */
export async function succeed(command, options?) {
  const { code, stdout, stderr } = await startProgram(command, options).done;
  if (code !== 0) throw new Error(`${command.join(' ')} exited ${code}:\n${stdout}${stderr}`);
  return stdout;
}
