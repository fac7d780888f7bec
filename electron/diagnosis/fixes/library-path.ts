import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { fromShell, setEnvironment, snippetStep, thenRelaunch } from './launch';
import { jobStep } from './steps';

/** Where the driver's libraries are installed. In LD_LIBRARY_PATH, they come before compat folders in ld.so.cache. */
const DRIVER_FOLDERS = [
  '/usr/local/nvidia/lib64',
  '/usr/lib/x86_64-linux-gnu',
  '/usr/lib/aarch64-linux-gnu',
  '/usr/lib64',
];

/** For JavaScript and for grep -E. An empty entry means the working directory. */
const UNWANTED = '/(compat|stubs)(/|$)|^$';

const PURPOSE = {
  title: 'If a compat or stubs folder comes first, make the job load the host’s libcuda',
  cost: 'The host’s driver must then be new enough for the job’s CUDA. The job’s other folders are kept.',
};

export function preferHostLibcuda(situation: Situation): Fix {
  const known = situation.environment?.LD_LIBRARY_PATH;
  if (known !== undefined) {
    const kept = known.split(':').filter((folder) => !new RegExp(UNWANTED).test(folder));
    return setEnvironment(situation, PURPOSE, {
      LD_LIBRARY_PATH: [...new Set([...kept, ...DRIVER_FOLDERS])].join(':'),
    });
  }
  // The folders are not known, so the shell that starts the job filters its own.
  const folders = `"\${LD_LIBRARY_PATH-}:${DRIVER_FOLDERS.join(':')}"`;
  const setting = `export LD_LIBRARY_PATH="$(printf %s ${folders} | tr : '\\n' | grep -vE '${UNWANTED}' | paste -sd: -)"`;
  return fromShell(situation)
    ? jobStep(PURPOSE.title, PURPOSE.cost, thenRelaunch(situation, setting))
    : snippetStep(PURPOSE, 'a script that starts the job, before the job’s command', [setting]);
}
