// Removes secrets from whatever is stored or shared. Every kept run passes through here, so it loads no library.
import { mapStrings } from './map-strings';
import { hidesNothing, isSecretName, isSecretParameter } from './secret-names';

/** A bare word, so that a command or a URL that holds it stays well formed. */
const REMOVED = 'REDACTED';

const GAP = String.raw`(?:%3[AD]|%2[02]|\x1b\[[\d;]{0,12}m|[ \t'"\`\\:=,>\])]){1,12}`;

/** However the two are joined, a word of letters and digits that follows "password" or "API key" is taken for one. */
const IN_A_SENTENCE = new RegExp(
  String.raw`((?:(?:password|passphrase|secret|(?:api|access)[ _-]?key|token|bearer)(?:${GAP}(?:is|was|provided|value))?${GAP}|\b(?:pwd?|pass|passcode)=))` +
    String.raw`(?=[\w+~-]{0,80}\d)(?=[\w+~-]{0,80}[a-z])\w[\w+~-]{7,}(?![\w+~-]|=[\w'"])(?:[./]?[\w+~=-])*`,
  'gi',
);

/** Secrets that show themselves whatever they are called. The first group is what stays. */
const SHAPES = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[\w+/=\s\\]|-(?!-))*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?/g,
  /(?<![a-zA-Z\d])()(?:hf|gh[pousr]|gsk|npm|[sr]k_live)_[a-zA-Z\d]{16,}/g,
  /(?<![a-zA-Z\d])()(?:sk-|github_pat_|glpat-|nvapi-|xox[abprs]-|pypi-Ag|AIza|wandb_v1_)[\w-]{16,}/g,
  /(?<![a-zA-Z\d])()(?:hf_|sk-)(?=[a-zA-Z]{0,15}\d)[a-zA-Z\d]{8,}(?![\w-])/g,
  /(hooks\.slack\.com\/services\/|\/api\/webhooks\/)[\w/-]+/g,
  /\b()(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /(?<![\w-])()eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*/g,
  /\b([Bb]earer )(?![a-z]{1,15}(?![\w~+/=-]))[\w.~+/=-]{4,}/g,
  // A URL's password, which people leave unescaped, and a token in the place of its user.
  /(:\/\/[^\s:/@'"]{0,200}:)(?!\d+\/)[^\s'"]{1,300}(?=@[\w[])/g,
  /(:\/\/)[\w.~-]{20,300}(?=(?::[\w-]*)?@)/g,
  /(https?:\/\/)(?=[a-zA-Z_-]{0,20}\d)[\w-]{8,20}(?=@)/g,
  /(%3A%2F%2F[\w.-]{0,100}%3A)[\w.%~-]{1,300}(?=%40)/gi,
  /(\b(?:sshpass -p ?|mysql (?:\S{1,100} ){0,6}-p|wandb login (?:--\w{1,20} )?))[^\s'"-][^\s'"]*/g,
  /(\bCookie: )[^\n'"]+/g,
  IN_A_SENTENCE,
  /( (?:-u|--user)[ =]['"]?[a-zA-Z][\w.@-]{0,100}:)(?=\S{6})[^\s'"]+/g,
];

/** A name and what parts it from its value: `a=`, `"a": `, `--a `, `'--a', `, or the next line of a YAML list. */
const ASSIGNMENT =
  /(?<![\w-])(?:([\w-]{2,80})(?:\\?["'])?[ \t]{0,20}(?:=>?|:(?!:))[ \t]{0,20}|(--?[a-zA-Z][\w-]{1,80})(?:\\?["'])?(?:\n\s{0,40}- |,\s{0,40}|\s{1,40}\\\n\s{0,40}|[ \t]{1,20})(?!--))/g;

/** Each is what opens the value, then the value. The first that fits is taken. */
const VALUES = [
  /(\\")((?:(?!\\").)*)/y,
  /(b?')((?:'\\''|'"'"'|\\'(?![\s,)]|$)|[^'\n])*)/y,
  /(")((?:\\.|[^"\n])*)/y,
  /([[(]\\?["'])(.*?)(?=\\?["'],?[\])]|$)/my,
  /((?:Bearer|Basic|Token|ApiKey|Negotiate|NTLM) )([^\s'"]*)/iy,
  /()((?:\\ |["'](?=\w)|[^\s'"])*?)(?=[,;)}]{0,4}(?:\s|$|\\?["'](?!\w)))/y,
];
const QUERY_VALUE = /()([^\s&#'"]*)/y;
/** `'--api-key=two words'`, but not `'TOKEN=x python serve.py --tp 2'`. */
const REST_OF_QUOTED_WORD = /()((?:'\\''|(?! -)[^'"=\n]){1,200})(?=["'](?:[\s,\]]|$))/y;
/** vLLM takes several keys after one flag. */
const MORE_KEYS = /(?: (?=[\w-]*\d)\w[\w-]{7,}(?!\S))+/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Where the secret after an assignment lies, if it has one. */
function secretAfter(text: string, assignment: RegExpExecArray): { start: number; end: number } | undefined {
  const name = assignment[1] ?? assignment[2] ?? '';
  const before = text[assignment.index - 1] ?? ' ';
  const inQuery = '?&'.includes(before);
  if (!(inQuery ? isSecretParameter(name) : isSecretName(name))) return undefined;
  const at = assignment.index + assignment[0].length;
  const inQuotedWord = `'"`.includes(before) && assignment[0] === `${name}=`;
  for (const pattern of inQuery ? [QUERY_VALUE] : inQuotedWord ? [REST_OF_QUOTED_WORD, ...VALUES] : VALUES) {
    const [whole, opening = '', value = ''] = matchAt(pattern, text, at) ?? [];
    if (whole === undefined) continue;
    if (hidesNothing(name, value)) return undefined;
    const end = at + whole.length;
    const more = /^--api.keys?$/.test(name) ? (matchAt(MORE_KEYS, text, end)?.[0] ?? '') : '';
    return { start: at + opening.length, end: end + more.length };
  }
  return undefined;
}

export function removeSecrets(text: string): string {
  if (text.length < 6) return text;
  let clean = '';
  let done = 0;
  for (const assignment of text.matchAll(ASSIGNMENT)) {
    const secret = assignment.index >= done && secretAfter(text, assignment);
    if (!secret) continue;
    clean += text.slice(done, secret.start) + REMOVED;
    done = secret.end;
  }
  return SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${REMOVED}`), clean + text.slice(done));
}

/** In an argument vector a value is a whole word, whatever spaces and quotes it holds. */
function removeFromArguments(words: string[]): string[] {
  let flag = '';
  return words.map((word) => {
    if (flag && !word.startsWith('--')) {
      if (!/api.keys?$/.test(flag)) flag = '';
      return REMOVED;
    }
    flag = /^--?[\w-]+$/.test(word) && isSecretName(word) ? word : '';
    const [, name = '', value = ''] = /^([\w-]+)=(.*)$/s.exec(word) ?? [];
    return isSecretName(name) && !hidesNothing(name, value) ? `${name}=${REMOVED}` : word;
  });
}

/** A copy of any JSON value without its secrets. */
export const withoutSecrets = <T>(value: T): T =>
  mapStrings(
    value,
    (text, key) => (isSecretName(key) && !hidesNothing(key, text) ? REMOVED : removeSecrets(text)),
    (words, key) => (key === 'command' ? removeFromArguments(words) : words),
  );
