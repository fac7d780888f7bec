import { createHash } from 'node:crypto';
import { join } from 'node:path';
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

const LIKELY_NAME = /(vmm|shar|peer|ipc|fd|kv|transport).*\.py$/;
/** The weight cache has functions of the same names and another protocol; these mark the one that is meant. */
const SAME_PROTOCOL = /expected one fd, got header=|create_peer_mapped_shared_tensor|sgl_(ar|kv)_fd_/;
const DEEPEST_FOLDER = 6;

function* otherModules(files: FileView, folder: string, depth = 0): Generator<string> {
  for (const name of files.list(folder)) {
    const path = join(folder, name);
    if (/^(?!__)\w+$/.test(name) && depth < DEEPEST_FOLDER) yield* otherModules(files, path, depth + 1);
    else if (LIKELY_NAME.test(name) && SAME_PROTOCOL.test(files.text(path) ?? '')) yield path;
  }
}

function* candidates(files: FileView, location: string): Generator<string> {
  yield* KNOWN_MODULES.map((module) => join(location, module));
  // The code has moved between releases, and the copy for KV sharing has no settled home.
  yield* otherModules(files, join(location, 'srt'));
}

/** The module that defines the send and receive functions. `paths` adds those that they take definitions from. */
export function readExchangeModule(files: FileView, location: string) {
  for (const path of candidates(files, location)) {
    const statements = statementsOf(files.text(path) ?? '');
    const names = FUNCTION_NAMES.find((pair) =>
      pair.some((name) => statements.some((statement) => binds(statement, name))),
    );
    if (!names) continue;
    const { code, paths } = collectCode(files, location, path, names);
    const fingerprint = createHash('sha256').update(code).digest('hex').slice(0, 12);
    const headerFormats = [...new Set(code.match(/(?<=")[<>!=@](?:\s*\d*[xcbBhHiIlLqQnNsP])+(?=")/g))];
    return { module: { path, code, fingerprint, headerFormats }, paths };
  }
  return undefined;
}
