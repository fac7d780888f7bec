// The top-level statements of a package that some names depend on: the functions, their constants and their helpers.
import { dirname, join } from 'node:path';
import type { FileView } from './file-view';
import { isName, type Line, logicalLines, spell } from './python-lines';

/** A top-level statement with its decorators, its body and its `else`. */
type Statement = Line[];

const CONTINUES = /^(elif|else|except|finally)$/;
const OPENS_SCOPE = /^(@|def|async|class)$/;

export function statementsOf(source: string): Statement[] {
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
export const binds = (statement: Statement, name: string): boolean =>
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
export function collectCode(files: FileView, location: string, path: string, names: string[]) {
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
