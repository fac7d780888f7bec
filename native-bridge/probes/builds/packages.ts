import type { Software } from '../../evidence/host';
import { orUndefined } from '../../evidence/values';
import { openWithAncestors } from '../jobs/process';
import type { Interpreter } from './interpreter';
import { interpreterOf } from './process-interpreter';
import { siteFolders } from './site-folders';

/** The packages that decide how GPU memory is shared. An installer names its folder after the name and version. */
const METADATA =
  /^(vllm|torch|nvidia_nccl_cu\d+|flashinfer(?:_python)?|sgl(?:ang)?_kernel|tensorrt_llm|cuda_python)-(\d[\w.+!]*)\.dist-info$/i;

/** Their versions by name, as this interpreter would import them. None of the environment's code runs. */
export function packageVersions(interpreter: Interpreter): Map<string, string> {
  const folders = orUndefined(() => siteFolders(interpreter).flatMap((site) => interpreter.files.list(site)));
  const versions = new Map<string, string>();
  for (const folder of folders ?? []) {
    const [, spelt, version] = METADATA.exec(folder) ?? [];
    const name = spelt?.toLowerCase().replaceAll('_', '-');
    if (name && version && !versions.has(name)) versions.set(name, version);
  }
  return versions;
}

/** The version of sglang comes from its build, which also finds an editable install. */
export function readSoftwareOf(pid: number, sglang?: string): Software | undefined {
  const rank = openWithAncestors(pid);
  const interpreter = rank && orUndefined(() => interpreterOf(rank));
  if (!interpreter?.executable) return undefined;
  const found = packageVersions(interpreter);
  const nccl = [...found].find(([name]) => name.startsWith('nvidia-nccl'))?.[1];
  return {
    python: interpreter.executable,
    versions: { sglang, vllm: found.get('vllm'), torch: found.get('torch'), nccl },
  };
}
