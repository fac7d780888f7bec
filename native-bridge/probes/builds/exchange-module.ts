// Finds sglang's send and receive functions, with the constants and helpers that they depend on.
import { createHash } from 'node:crypto';
import { dirname, join, relative } from 'node:path';
import { removeSecrets } from '../../evidence/secrets/remove';
import type { FileView } from './file-view';
import { isName, type Line, logicalLines, spell } from './python-lines';

/** A top-level statement with its decorators, its body and its `else`. */
type Statement = Line[];

const CONTINUES = /^(elif|else|except|finally)$/;
const OPENS_SCOPE = /^(@|def|async|class)$/;

function statementsOf(source: string): Statement[] {
  const statements: Statement[] = [];
  for (const line of logicalLines(source)) {
    const last = statements.at(-1);
    const continues = line.depth > 0 || CONTINUES.test(line.tokens[0] ?? '') || last?.at(-1)?.tokens[0] === '@';
    if (last && continues) last.push(line);
    else statements.push([line]);
  }
  return statements;
}

function namesBoundBy({ tokens }: Line): string[] {
  const keyword = tokens.findIndex((token) => token === 'def' || token === 'class');
  if (keyword >= 0) return tokens.slice(keyword + 1, keyword + 2);
  const end = tokens.findIndex((token) => !isName(token) && token !== ',');
  return /^([^=!<>]*=|:)$/.test(tokens[end] ?? '') ? tokens.slice(0, end) : [];
}

/** A name assigned inside a function is local; one assigned inside an `if` or a `try` belongs to the module. */
const binds = (statement: Statement, name: string): boolean =>
  statement
    .filter(({ depth }) => depth === 0 || !OPENS_SCOPE.test(statement[0]?.tokens[0] ?? ''))
    .some((line) => namesBoundBy(line).includes(name));

/** The names that it mentions, except attributes. */
const mentions = (statement: Statement) =>
  statement.flatMap(({ tokens }) => tokens.filter((token, at) => isName(token) && tokens[at - 1] !== '.'));

/** Where `from sglang.x import name` or `from .x import other as name` gets it. */
function importOf({ tokens }: Line, name: string, path: string, location: string) {
  const keyword = tokens.indexOf('import');
  const at = tokens.lastIndexOf(name);
  if (tokens[0] !== 'from' || at < keyword || tokens[at + 1] === 'as') return undefined;
  const [, dots, rest] = /^(?:(\.+)|sglang\b\.?)(.*)$/.exec(tokens.slice(1, keyword).join('')) ?? [];
  if (rest === undefined) return undefined;
  const base = dots ? join(dirname(path), '../'.repeat(dots.length - 1)) : location;
  const stem = join(base, ...rest.split('.'));
  return {
    paths: [`${stem}.py`, join(stem, '__init__.py')],
    name: (tokens[at - 1] === 'as' && tokens[at - 2]) || name,
  };
}

/** The code behind `names` in the module at `path`, and the files that it comes from. */
function collectCode(files: FileView, location: string, path: string, names: string[]) {
  const modules = new Map<string, Statement[]>();
  const asked = new Set<string>();
  const used = new Set<Statement>();

  function need(file: string, name: string): void {
    if (asked.has(`${file}\0${name}`)) return;
    asked.add(`${file}\0${name}`);
    const statements = modules.get(file) ?? statementsOf(files.text(file) ?? '');
    modules.set(file, statements);
    for (const statement of statements) {
      const imported = statement[0] && importOf(statement[0], name, file, location);
      const source = imported?.paths.find((candidate) => files.isFile(candidate));
      if (imported && source) need(source, imported.name);
      if (!binds(statement, name)) continue;
      used.add(statement);
      for (const mentioned of mentions(statement)) need(file, mentioned);
    }
  }
  for (const name of names) need(path, name);

  // In the order of first use, so that moving a function within its file changes nothing.
  const code = [...used].map((statement) => `${statement.map(spell).join('\n')}\n`).join('\n');
  const paths = [...modules].filter(([, statements]) => statements.some((one) => used.has(one))).map(([file]) => file);
  return { code, paths };
}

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
