// Which Python a live process runs. /proc/PID/exe does not show the venv, since a venv's interpreter is a link.
import { readlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { orUndefined, valueOf } from '../../evidence/values';
import { readProc } from '../jobs/proc-files';
import { type Process, readMaps } from '../jobs/process';
import { isSupervisor, launcherOf } from '../jobs/programs';
import { parseEnvironment } from '../jobs/variables';
import { FileView } from './file-view';
import { type Interpreter, isPythonName, locate } from './interpreter';

const NEEDED = new Set(
  'PATH HOME VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONSAFEPATH'.split(' '),
);

const variablesOf = ({ pid }: Process) => orUndefined(() => parseEnvironment(readProc(`${pid}/environ`), NEEDED));

/** The one-letter options before the script, and the script; none after -m or -c. */
function parseArguments(words: string[]): { options: string; script?: string } {
  let options = '';
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? '';
    if (!word.startsWith('-')) return { options, script: word };
    const [, letters = '', last, value] = /^-([^-cmWX]*)([cmWX])?(.*)$/s.exec(word) ?? [];
    options += letters;
    if (last === 'c' || last === 'm') break;
    if (last && !value) at++;
  }
  return { options };
}

/** Without a command line: the environment whose extensions it has loaded, or one that it has activated. */
function guessExecutable(rank: Process, files: FileView, variables: NodeJS.ProcessEnv): string | undefined {
  const exe = readlinkSync(`/proc/${rank.pid}/exe`).replace(/ \(deleted\)$/, '');
  const loaded = / (\/.*)\/lib(?:64)?\/python[\d.]+t?\/site-packages\//.exec(valueOf(readMaps(rank.pid)) ?? '')?.[1];
  const candidates = [loaded, variables.VIRTUAL_ENV, variables.CONDA_PREFIX].flatMap((prefix) =>
    prefix ? join(prefix, 'bin/python') : [],
  );
  if (!isPythonName(exe)) return candidates.find((path) => files.isFile(path));
  return candidates.find((path) => files.realPath(path) === exe) ?? exe;
}

export function interpreterOf(rank: Process): Interpreter {
  const files = new FileView(`/proc/${rank.pid}/root/`);
  const launcher = launcherOf(rank);
  const activated = (source: Process) => valueOf(source.variables())?.VIRTUAL_ENV;
  // A rank that has activated an environment of its own does not use its launcher's.
  const inherits = launcher && !isSupervisor(launcher) && [undefined, activated(launcher)].includes(activated(rank));
  const sources = inherits ? [rank, launcher] : [rank];
  const cwd = readlinkSync(`/proc/${rank.pid}/cwd`);
  const variables = sources.map(variablesOf).find(Boolean) ?? {};

  // A title hides the command line, and a child of multiprocessing takes its parent's search path.
  const pythons = sources.map(({ command }) => command).filter(([first = '']) => isPythonName(first));
  const [name, ...words] = pythons.find((command) => !command.includes('--multiprocessing-fork')) ?? pythons[0] ?? [];
  const { options, script } = parseArguments(words);
  const { PYTHONPATH: _path, PYTHONHOME: _home, ...isolated } = variables;
  const first = script ? dirname(files.realPath(resolve(cwd, script)) ?? resolve(cwd, script)) : cwd;
  return {
    files,
    cwd,
    executable: (name && locate(files, name, cwd, variables.PATH)) ?? guessExecutable(rank, files, variables),
    firstPaths: /[IP]/.test(options) || variables.PYTHONSAFEPATH ? [] : [first],
    variables: {
      ...(/[IE]/.test(options) ? isolated : variables),
      ...(/[Is]/.test(options) && { PYTHONNOUSERSITE: '1' }),
    },
  };
}
