// Python source as logical lines of tokens: everything that affects what it does, without its formatting.

export interface Line {
  /** How many blocks deep it is, whatever the width of the indentation. */
  depth: number;
  tokens: string[];
}

const quoted = (quote: string) =>
  String.raw`${quote}{3}(?:\\[^]|[^\\])*?${quote}{3}|${quote}(?:\\[^]|[^\\\n${quote}])*${quote}`;

const TOKEN = new RegExp(
  [
    String.raw`(?<layout>[ \t\f]+|#[^\n]*|\\\n)`,
    `(?:[rRbBuUfFtT]{0,2})(?:${quoted('"')}|${quoted("'")})`,
    String.raw`(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?\w*`,
    String.raw`[\p{L}_][\p{L}\p{N}_]*`,
    String.raw`\.\.\.|->|:=|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!])=?|[^]`,
  ].join('|'),
  'gu',
);

const KEYWORD =
  /^(and|as|assert|await|del|elif|else|except|for|from|if|import|in|is|lambda|not|or|raise|return|while|with|yield)$/;

export const isName = (token = ''): boolean => /^[\p{L}_][\p{L}\p{N}_]*$/u.test(token) && !KEYWORD.test(token);
const isOpener = (token = '') => /^[([{]$/.test(token);
const isCloser = (token = '') => /^[)\]}]$/.test(token);
/** After these a bracket calls or subscripts. */
const isOperand = (token = '') => isName(token) || isCloser(token) || /['"]$/.test(token);
const isPlainString = (token: string) => /^[rRuU]?['"][^]/.test(token);

/** Formatters swap the quotes of a string that holds none. */
const withDoubleQuotes = (token: string) => token.replace(/^(\w*)'([^'"\\]*)'$/, '$1"$2"');

/** Formatters add a last comma when they wrap a line. It means something only in `(a,)` and `x[a,]`. */
function withoutLastCommas(tokens: string[]): string[] {
  const kept: string[] = [];
  const open: { makesTuple: boolean; commas: number }[] = [];
  for (const token of tokens) {
    const inner = open.at(-1);
    if (isOpener(token)) open.push({ makesTuple: token === (isOperand(kept.at(-1)) ? '[' : '('), commas: 0 });
    if (token === ',' && inner) inner.commas++;
    if (isCloser(token)) {
      if (kept.at(-1) === ',' && !(inner?.makesTuple && inner.commas === 1)) kept.pop();
      open.pop();
    }
    kept.push(token);
  }
  return kept;
}

/** `source` has \n line endings. Comments, docstrings and blank lines are left out. */
export function logicalLines(source: string): Line[] {
  const lines: Line[] = [];
  const indents = [0];
  let tokens: string[] = [];
  let [lineStart, indent, brackets] = [0, 0, 0];

  for (const { 0: token, index, groups } of `${source}\n`.matchAll(TOKEN)) {
    if (groups?.layout) continue;
    if (token !== '\n') {
      if (!tokens.length)
        indent = source.slice(lineStart, index).replace(/^.*\f/, '').replaceAll('\t', '        ').length;
      brackets = Math.max(0, brackets + Number(isOpener(token)) - Number(isCloser(token)));
      tokens.push(withDoubleQuotes(token));
    } else if (!brackets) {
      if (!tokens.every(isPlainString)) {
        while (indent < (indents.at(-1) ?? 0)) indents.pop();
        if (indent > (indents.at(-1) ?? 0)) indents.push(indent);
        lines.push({ depth: indents.length - 1, tokens: withoutLastCommas(tokens) });
      }
      [tokens, lineStart] = [[], index + 1];
    }
  }
  return lines;
}

function spaceBetween(before: string, token: string): string {
  if (isOpener(before) || isCloser(token) || /^[,:;]$/.test(token) || before === '.') return '';
  return (token === '.' || /^[([]$/.test(token)) && isOperand(before) ? '' : ' ';
}

/** One spelling of a line, fit to hash and to read in a diff. */
export const spell = ({ depth, tokens }: Line): string =>
  '    '.repeat(depth) +
  tokens.map((token, at) => (at ? spaceBetween(tokens[at - 1] ?? '', token) : '') + token).join('');
