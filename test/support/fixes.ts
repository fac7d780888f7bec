import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { fixesFor } from '../../electron/diagnosis/fixes/steps';
import { causeOf } from '../../electron/diagnosis/registry';
import { scratchFolder } from './cli';
import { writeTree } from './file-tree';

export const stepsOf = (cause, situation = {}) => fixesFor(causeOf(cause).fixes, situation);

/** All that the steps tell the user to type. */
export const textOf = (steps) =>
  steps.map(({ command = '', snippet }) => `${command}\n${snippet?.text ?? ''}`).join('\n');

export const bash = (script, env = {}) =>
  execFileSync('bash', { input: script, encoding: 'utf8', stdio: 'pipe', env: { PATH: process.env.PATH, ...env } });

/** A PATH that starts with these shell scripts. */
export function pathWith(scripts) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(scripts)) {
    writeTree(folder, { [name]: `#!/bin/sh\n${text}\n` });
    chmodSync(`${folder}/${name}`, 0o755);
  }
  return `${folder}:${process.env.PATH}`;
}

/** Runs a step's command, and gives the arguments and variables with which it started sglang or vLLM. */
export function serverStartedBy({ command }) {
  const report = `printf '%s\\n' "$@"; echo; env`;
  const [words, variables] = bash(command, { PATH: pathWith({ sglang: report, vllm: report }) }).split('\n\n');
  return { words: words.split('\n'), env: Object.fromEntries(variables.split('\n').map((line) => line.split('='))) };
}
