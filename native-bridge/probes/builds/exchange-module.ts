import { createHash } from 'node:crypto';
import { join, relative } from 'node:path';
import { removeSecrets } from '../../evidence/secrets/remove';
import { binds, collectCode, statementsOf } from './definitions';
import type { FileView } from './file-view';

const KNOWN_MODULES = [
  'srt/utils/cuda_vmm_utils.py',
  'srt/utils/vmm_common.py',
  'srt/distributed/device_communicators/vmm_utils.py',
  'srt/distributed/device_communicators/custom_all_reduce_vmm_utils.py',
];

export const FUNCTION_NAMES = [
  ['_send_fd', '_recv_fd'],
  ['send_fd', 'recv_fd'],
];

const LIKELY_PATH = /(vmm|shar|peer|ipc|fd|kv|transport|mem_cache|communicators).*\.py$/;
/** The weight cache has functions of the same names and another protocol; these strings mark the right one. */
const SAME_PROTOCOL = /expected one fd, got header=|create_peer_mapped_shared_tensor|sgl_(ar|kv)_fd_/;
const DEEPEST_FOLDER = 6;

/** `within` is a folder under `srt`. */
function* otherModules(files: FileView, srt: string, within = ''): Generator<string> {
  for (const name of files.list(join(srt, within))) {
    const part = join(within, name);
    if (/^(?!__)\w+$/.test(name) && part.split('/').length <= DEEPEST_FOLDER) yield* otherModules(files, srt, part);
    else if (LIKELY_PATH.test(part) && SAME_PROTOCOL.test(files.text(join(srt, part)) ?? '')) yield join(srt, part);
  }
}

function copyIn(files: FileView, location: string, path: string) {
  const statements = statementsOf(files.text(path) ?? '');
  const names = FUNCTION_NAMES.find((pair) => pair.some((name) => statements.some((one) => binds(one, name))));
  return names ? [{ path, ...collectCode(files, location, path, names) }] : [];
}

/** The modules that define the send and receive functions. `paths` adds those that they take definitions from. */
export function readExchangeModule(files: FileView, location: string) {
  // The code has moved between releases, and the copy for KV sharing has no fixed path.
  const candidates = [
    ...KNOWN_MODULES.map((module) => join(location, module)),
    ...otherModules(files, join(location, 'srt')),
  ];
  const found = [...new Set(candidates)].flatMap((path) => copyIn(files, location, path));
  const [first, ...others] = found;
  if (!first) return undefined;
  const code = [first.code, ...others.map((copy) => `# ${relative(location, copy.path)}\n${copy.code}`)].join('\n');
  const fingerprint = createHash('sha256').update(code).digest('hex').slice(0, 12);
  const headerFormats = [...new Set(code.match(/(?<=")[<>!=@](?:\s*\d*[xcbBhHiIlLqQnNsP])+(?=")/g))];
  const copies = others.length ? { copies: others.map(({ path }) => path) } : {};
  return {
    module: { path: first.path, ...copies, code: removeSecrets(code), fingerprint, headerFormats },
    paths: [...new Set(found.flatMap(({ paths }) => paths))],
  };
}
