// Finds the secrets in a text. Any program can write that text, so every pattern takes time linear in its length.
import { memoize } from '../values';
import { always, hidesNothing, looksLikeKey, looksLikePassword, looksRandom, testOfName } from './names';

export type Span = [start: number, end: number];

/** Stands between the words of an argument vector, where a value is a whole word whatever spaces it holds. */
export const WORD_BREAK = '\f';

const { raw } = String;
const sticky = (pattern: string) => new RegExp(pattern, 'iy');

/** A quote mark, also as JSON, HTML and URLs escape it. */
const QUOTE = raw`(?:\\{0,7}['"\x60]|&quot;|%22|\\u0022|[“”‘’])`;
const COLOUR = raw`(?:\x1b\[[\d;]{0,12}m){0,3}`;
/** The end of a text that may have been cut. */
const CUT = raw`(?=…|\.\.\.|$)`;

/** Every name that may hold a secret has one of these. */
const NAME_PART = /key|token|secret|pass|pw|auth|cred|cookie|sig|jwt|bearer|[_-]pat\b|(?<=[?&])code/gi;
/** From such a part: the start of its name, after an escape or else in plain text, and the rest. */
const WHOLE_NAME = sticky(
  raw`(?<=(?:\\[nrt]|\\u0022|\x1b\[[\d;]{0,12}m|%[\dA-F]{2})([\w.-]{0,80})` +
    raw`|((?:\b(?:api|access|secret|license|sampled|next|last) )?[\w.-]{0,80}))((?:\.?[\w-]){0,80})`,
);

/** What joins a name to its value. The first that fits is taken. */
const JOINS = [
  // {"name": "A", "value": "b"}, in JSON, YAML, XML or a repr
  raw`${QUOTE}?[,\s]{1,40}(?:"type": ?"\w{1,30}", ?)?${QUOTE}?(?:parameter)?val(?:ues?)?${QUOTE}?\s?[:=] ?`,
  // a=b, "a": b, x['a'] = b, a: str = b, and the next line in YAML
  raw`${QUOTE}?(?: ?\])?${COLOUR}(?:: [\w[\]]{1,20}(?= = ))?[ \t]{0,40}(?:=>|(?::|\|\|)=|=(?!=)|:(?!:)|%3[AD])` +
    raw`(?: [|>]-?\n|\n {0,40}- )?[ \t]{0,40}`,
  // --a b, '--a', 'b', and the next line of a script or of a YAML list
  raw`(?<=(?<![\w.-])-[\w.-]{1,160})${QUOTE}?(?:\n\s{0,40}- |,\s{0,40}|\s{1,40}\\\n\s{0,40}|[ \t\f]{1,20}(?:<<< ?)?)(?!--)`,
  // ('a', 'b'), but not a list of names
  raw`(?<=\(b?${QUOTE}[\w.-]{1,80})${QUOTE}, ?(?=b?${QUOTE})`,
  raw`(?<=\[b?${QUOTE}[\w.-]{1,80})${QUOTE}, ?(?=b?${QUOTE}[^'"]{0,2000}${QUOTE}\])`,
  // <a>b</a>, and commands that set a variable
  raw`>(?=[^<>\n]{1,2000}</)|(?<=\b(?:ENV|setenv|set -\w{1,3}) \w{1,80}) `,
].map(sticky);
/** In a sentence or a table, the first word after the name that has both letters and digits. */
const WORD_NEARBY = sticky(
  raw`(?:[^a-z\d\n/%]|%2[02]|[a-z]{1,12}(?![\w+~=-])|\d{1,3} ){1,40}?(?<word>(?=[\w+~-]{0,80}\d)\w(?:[./]?[\w+~=-]){7,2000})`,
);

const SCHEME = '(?:(?:Bearer|Basic|Token|(?:Api-?)?Key|Digest|Negotiate|NTLM) )?';
/** A list, three kinds of quotes, and no quotes. In each, `open` stays and `value` goes. The first that fits is taken. */
const VALUES = [
  raw`(?<open>\[(?<quote>\\?['"]))(?<value>[^[\]\n]*?)(?=\k<quote>\])`,
  raw`(?<open>(?:\w{1,20}\(|[[(])?[bfru$]?'${SCHEME})(?<value>(?:'\\''|'"'"'|\\'(?![\s,)]|$)|[^'\n])*)(?=')`,
  raw`(?<open>(?:\w{1,20}\(|[[(])?[bfru]?"${SCHEME})(?<value>(?:\\.|[^"\\\n])*)(?=")`,
  raw`(?<open>(?<quote>\\{1,7}['"]|\x60|&quot;|%22|\\u0022)${SCHEME})(?<value>.*?)(?=\k<quote>)`,
  // Without quotes it ends with its word, or at the next field.
  raw`(?<open>${COLOUR}(?:[[(]|\$\{\w{1,80}:-)?(?:b?${QUOTE})?${SCHEME})(?<value>(?:\\ |['"](?=\w)|[^\s'"])*?)` +
    raw`(?=[,;)}\]]{0,4}(?:\s|$|${QUOTE}(?!\w))|[,;&][a-z][\w.-]{0,40}[=:][^=\s]|\\[rn]|\x1b|</)`,
].map(sticky);
const QUERY_VALUE = /(?<value>[^\s&#'"]*)/y;
/** `'--api-key=two words'`, but not `'TOKEN=x python serve.py --tp 2'`. */
const REST_OF_QUOTED_WORD = /(?<value>(?:'\\''|(?! -)[^'"=\n]){1,200})(?=["'](?:[\s,\]]|$))/y;
const REST_OF_ARGUMENT = /(?<value>[^\f]*)/y;
/** vLLM takes several keys after one flag. */
const MORE_KEYS = /(?: (?=[\w-]*\d)\w[\w-]{7,}(?!\S)|\f[^-\f][^\f]*)*/y;
/** An error may follow "cannot read the token: ", and the diagnosis needs it. */
const ERROR =
  /^(?:[\w.]*(?:Error|Exception)[A-Za-z]*\b|[A-Z]+_ERROR_|E[A-Z]{3,9}\b|\[Errno|[A-Z](?:[a-z]+|[A-Z]+):? [a-z]+(?![\w=]))/;
const SENTENCE = /^[a-z]+ [a-z]+(?![\w=:])/;
/** This much of a value decides whether it is a secret. */
const SAMPLE = 120;

/** A program and, within its next few words, a flag. The words may be those of a list in Python or JSON. */
const command = (program: string, flag: string) =>
  raw`\b(?:${program})['"]?(?:[ \f,]{1,4}[^\s,|;&]{1,100}){0,8}?[ \f,]{1,4}['"]?${flag}`;
const FLAG_END = raw`(?:['"], ?| {1,4}|[=\f])?`;
/** Commands and calls that take a secret with no name before it. Each ends where the secret starts. */
const UNNAMED = new RegExp(
  [
    command(raw`(?<!-\w )login|sshpass|twine|mongo\w{0,7}`, raw`-p${FLAG_END}(?![ \f]|\d{1,5}\b)`),
    command(raw`mysql\w{0,6}|mariadb`, raw`-p(?=[^\s,])`),
    command('redis-cli', `-a${FLAG_END}`),
    command('sqlcmd|ipmitool|zip|unzip', `-P${FLAG_END}`),
    raw`\b(?:wandb|vault)[ \f]login[ \f](?:--\w{1,20}[ \f])?(?![-(]|[a-z]{1,7}\b)`,
    raw`\blogin\((?:[^()]{0,100}?\bkey=|(?=['"][^'"]{1,200}['"]\)))`,
    raw`\b(?:set|save|with|add)_?\w{0,20}(?:_key|Key|[tT]oken|[pP]assword)\((?=['"][^'"]{8})`,
    'IDENTIFIED BY ',
    raw`(?:\b(?:basic_|http_)?auth=|Auth|\blogin)\(['"][^'"]{0,100}['"], ?(?=['"])`,
    raw`\b(?:echo|printf) (?:-n )?(?=\S{1,200} ?\|[^|]{0,200}(?:-stdin|--with-token))`,
    raw`[ \f](?:-[uU]|--(?:proxy-)?user)[ =\f]?['"]?[a-zA-Z][\w.@-]{0,100}(?<!\.py)[:%](?=\S{6})`,
    raw`-pass(?:in|out)?[ \f]pass:`,
  ].join('|'),
  'g',
);

const TOKEN_START = raw`(?:(?<![a-zA-Z\d])|(?<=\\[nrt]|%[\dA-F]{2}|[\d[]m))`;
const PREFIXES = [
  '(?:hf|gh[pousr]|gsk|npm|r8|[sr]k_(?:live|test)|github_pat|dckr_pat|wandb_v1|api_org|lsv2|glsa|whsec|dop_v1)_',
  '(?:sk|gl(?:pat|rt|dt)|nvapi|xox[a-z]|xapp|xai|pplx|tskey|GOCSPX|AGE-SECRET-KEY)-',
  raw`(?:hv[sb]|ya29|SG)\.|pypi-Ag|AIza|dapi(?=[\da-f]{8})`,
].join('|');

/** Not `hf_transfer`, or a folder called `sk-learn`. */
const isToken = (word: string) => looksRandom(word) || /[a-z]{16}|\d{6}/.test(word);

/** Secrets that are known by their shape. The first group is the secret. */
const SHAPES: [RegExp, ((secret: string) => boolean)?][] = [
  [/(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:(?:\s|\\n)*[\w+/=]{16,})*(?:[\w+/=\s\\]{0,40}-----END [A-Z ]{0,30}KEY-----)?)/dg], // prettier-ignore
  // Not a path, and not a mangled C++ name.
  [/(?<![\w+/.-])(?!\/|_Z)([\w+/-]{24,}={0,2})/dg, looksLikeKey],
  [new RegExp(raw`${TOKEN_START}((?:${PREFIXES})[\w-]+(?:\.[\w-]{16,})*)`, 'dg'), isToken],
  [new RegExp(raw`\b((?:hf_|sk-|gh[pousr]_)(?=[a-z]{0,20}[A-Z\d])[a-zA-Z\d]{1,20})${CUT}`, 'dg')],
  [new RegExp(raw`\b(A[KS]IA(?:[A-Z\d]{16}\b|[A-Z\d]{4,15}${CUT}))`, 'dg')],
  [/(?<![\w-])(eyJ[\w-]{8,}(?:\.[\w-]+){0,2})/dg],
  [/(?:hooks\.slack\.com\/services\/|\/api\/webhooks\/|\/bot(?=\d+:))([\w/:-]+)/dg],
  [/\b[Bb]earer (?![a-z]{1,15}(?![\w~+/=-]))([\w.~+/=-]{4,})/dg],
  [/\bCookie: ([^\s'";]+(?:; [^\s'";]+)*)/dg],
  // A URL's password, which people leave unescaped. Then one whose `@` was cut off, and a token in the place of the user.
  [/:\/\/[^\s:/@'"]{0,200}:(?!\d+\/)([^\s'"]{1,300})(?=@(?:[\w[…]|$))/dg],
  [new RegExp(raw`(?<!docker)://[\w.%+-]{0,200}:(?!\d{1,5}(?![\w%])|[{$<]|port)([^\s'"@/…]{1,300})${CUT}`, 'dgi')],
  [/:\/\/([\w.~-]{8,300})(?=(?::\S{0,300})?@)/dg, looksRandom],
  [new RegExp(raw`://([a-zA-Z\d]{16,300})${CUT}`, 'dg'), looksRandom],
  [/%3A%2F%2F[\w.-]{0,100}%3A([\w.%~-]{1,300})(?=%40)/dgi],
  [/(?:^|[\s='])[\w.-]{1,64}:([^\s:@/]{4,100})@(?:tcp\(|[\w.-]{1,200}:\d{2,5}\b)/dg],
];
/** {"value": "b", "name": "A"} */
const VALUE_THEN_NAME =
  /\bvalue\\?['"]?[:=] ?\\?['"]([^'"\\]{1,2000})\\?['"], ?\\?['"]?(?:name|key)\W{1,6}([\w.-]+)/dgi;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

function valueAt(text: string, at: number, patterns: RegExp[]): Span {
  for (const pattern of patterns) {
    const { open = '', value } = matchAt(pattern, text, at)?.groups ?? {};
    if (value !== undefined) return [at + open.length, at + open.length + value.length];
  }
  return [at, at];
}

/** The value at `at`, if `isSecret` accepts its start. A long value that it refuses is never read to its end. */
function secretAt(text: string, at: number, isSecret: (value: string) => boolean, first?: RegExp): Span | undefined {
  const whole = text[at - 1] === WORD_BREAK ? REST_OF_ARGUMENT : first;
  const patterns = whole ? [whole, ...VALUES] : VALUES;
  const sample = text.slice(at, at + SAMPLE);
  return isSecret(sample.slice(...valueAt(sample, 0, patterns))) ? valueAt(text, at, patterns) : undefined;
}

/** Only the very next word after a name that is `certain` may be as plain as a password. */
function secretNearby(text: string, name: string, end: number, certain: boolean): Span | undefined {
  const { 0: whole = '', groups: { word = '' } = {} } = matchAt(WORD_NEARBY, text, end) ?? {};
  const isNext = certain && /^\W*(?:(?:is|was|provided)\W+)?$/.test(whole.slice(0, -word.length));
  const fits = !isNext
    ? /^(?=.*[a-z])(?=.*[A-Z])[a-zA-Z\d]+$|^[\da-f]{32,}$/.test(word) && looksRandom(word)
    : (/pass(?:w|phr)/i.test(name) ? looksLikePassword : looksRandom)(word);
  return fits && !/=\w/.test(word) ? [end + whole.length - word.length, end + whole.length] : undefined;
}

const isProse = (name: string, rest: string) =>
  !/authorization/i.test(name) && (ERROR.test(rest) || (/^\w[a-z]+$/.test(name) && SENTENCE.test(rest)));

/** `name` ends at `end`. */
function secretOfName(text: string, name: string, end: number): Span | undefined {
  const before = text.slice(Math.max(0, end - name.length - 7), end - name.length);
  const inQuery = /[?&]$/.test(before) && text[end] === '=';
  const test = inQuery && /\b(?:key|sig|signature|pass|pwd)$/i.test(name) ? always : testOfName(name);
  // A list of folders, or a mount: /opt/auth:/opt/lib
  if (!test || (before.endsWith('/') && /^:\S/.test(text.slice(end, end + 2)))) return undefined;
  const joint = JOINS.reduce<string | undefined>((found, join) => found ?? matchAt(join, text, end)?.[0], undefined);
  const at = end + (joint?.length ?? 0);
  if (joint === undefined || (joint === ': ' && isProse(name, text.slice(at, at + SAMPLE)))) {
    return secretNearby(text, name, end, test === always);
  }

  const inArgument = /(?<!\f-[a-z]{0,3}c)\f$/.test(before) && REST_OF_ARGUMENT;
  const inQuotes = /['"]$/.test(before) && REST_OF_QUOTED_WORD;
  const first = inQuery ? QUERY_VALUE : (joint === '=' && (inArgument || inQuotes)) || undefined;
  const span = secretAt(text, at, (value) => test(value) && !hidesNothing(name, value), first);
  if (span && /^--api.keys?$/.test(name)) span[1] += matchAt(MORE_KEYS, text, span[1])?.[0].length ?? 0;
  return span;
}

/** Every unnamed secret comes with one of these. They are searched one by one, which is faster than all at once. */
const HINTS = [
  /-[paPuU]|--[wpus]|-stdin|:\/\/|%3[Aa]|(?:th=|th|ey|ken|word)\(['"]|[lL]ogin|BEGIN|IDENT|earer|Cookie|hooks|\/bot|value|A[KS]IA|eyJ/,
  /@/,
  new RegExp(PREFIXES),
  /(?<![a-zA-Z\d])(?=[a-zA-Z]{0,40}\d)[a-zA-Z\d]{20}/,
];
const hasHint = (text: string) => HINTS.some((hint) => hint.test(text));

/** A quick test. Most text fails it, and then needs no search. */
export const mayHoldSecret = memoize((text) => !!matchAt(NAME_PART, text, 0) || hasHint(text));

/** In no order, and they may overlap. */
export function findSecrets(text: string): Span[] {
  const spans: Span[] = [];
  for (let part, from = 0; (part = matchAt(NAME_PART, text, from));) {
    const [, afterEscape, start = '', rest = ''] = matchAt(WHOLE_NAME, text, part.index) ?? [];
    const end = part.index + rest.length;
    const span = secretOfName(text, (afterEscape ?? start) + rest, end);
    if (span) spans.push(span);
    from = Math.max(span?.[1] ?? end, part.index + 1);
  }
  if (!hasHint(text)) return spans;

  for (let found, from = 0; (found = matchAt(UNNAMED, text, from));) {
    const at = found.index + found[0].length;
    const span = secretAt(text, at, (value) => !hidesNothing('', value));
    if (span) spans.push(span);
    from = span?.[1] ?? at;
  }
  for (const [pattern, isSecret = always] of [...SHAPES, [VALUE_THEN_NAME] as const]) {
    for (let found, from = 0; (found = matchAt(pattern, text, from)); from = found.index + found[0].length) {
      const [, secret = '', name] = found;
      if (name ? testOfName(name)?.(secret) : isSecret(secret)) spans.push(found.indices?.[1] as Span);
    }
  }
  return spans;
}
