// The Python side of a report: which sglang, and which PyTorch, NCCL and the like beside it.
import type { Job } from '../../../native-bridge/evidence/jobs';
import { livingRanks, orUndefined } from '../../../native-bridge/evidence/values';
import { inspectProcess, readBuild } from '../../../native-bridge/probes/builds/build';
import { interpreterNamed } from '../../../native-bridge/probes/builds/interpreter';
import { packageVersions } from '../../../native-bridge/probes/builds/metadata';
import type { Material } from '../../report/collect/assemble';
import { runBuilds } from '../builds';

const SHELL_PYTHON = 'python3';

/** Of the named environments, else of the live ranks. A job that has crashed most likely ran the shell's Python. */
export async function readSoftware(
  env: NodeJS.ProcessEnv,
  named: string[],
  jobs: Job[],
): Promise<Pick<Material, 'builds' | 'packages'>> {
  const ranks = named.length ? [] : jobs.flatMap(livingRanks);
  const shell = named.length || ranks.length ? undefined : orUndefined(() => interpreterNamed(SHELL_PYTHON, env));
  const interpreters = [
    shell,
    ...named.map((name) => interpreterNamed(name, env)),
    ...ranks.map(({ pid }) => inspectProcess(pid).interpreter),
  ];
  const pythons = shell && readBuild(shell).state === 'ok' ? [SHELL_PYTHON] : named;
  const builds = await runBuilds({ env, pythons, test: false, jobs });
  return {
    builds: builds.environments.length ? builds : undefined,
    packages: interpreters.flatMap((interpreter) => (interpreter ? [...packageVersions(interpreter)] : [])),
  };
}
