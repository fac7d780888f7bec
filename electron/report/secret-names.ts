const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter(Boolean)
    .join(' ');

const KEY_KINDS = 'api|access|secret|private|auth|admin|master|account|license|subscription|encryption|signing|session';

const SECRET = new RegExp(
  [
    '(password|passwd|passphrase|secret|credential)s?$',
    'token( (value|string|prod|dev|read|write))?$',
    '(password|secret|api ?key) (?!file|path|dir|name|id|env|url|header|len|type|required|enabled|ref)[a-z]+$',
    `(${KEY_KINDS}) ?keys?( id| base)?$`,
    '\\b(auth|authorization|cookie)$',
    '. (pwd|pass|pat)$',
  ].join('|'),
);

/** A bare "key" is a secret in a variable or a flag, but in a log it is a dictionary's. */
const KEY = /^(?:[A-Z][A-Z\d_]*_KEY|--(?!input|label|prompt|metadata|cache)(?:[a-z-]+-)?key)$/;

/** Language models have tokens of their own, and their servers count them in every other line. */
const ORDINARY =
  /\b(eos|bos|pad|unk|sep|cls|mask|stop|start|end|special|image|video|audio|per|first|last|next|new|cached|max|total|inter|draft|unexpected) token$|\b(forward|backward|first|second|single|fusion) pass$/;

/** Whether a flag, variable, header or field of this name holds a secret. */
export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  return KEY.test(name) || (SECRET.test(words) && !ORDINARY.test(words));
}

/** In a URL's query, shorter names hold secrets too. */
export const isSecretParameter = (name: string): boolean =>
  isSecretName(name) || /\b(key|sig|signature|jwt|pass|pwd)$/.test(wordsOf(name));

/** `api_key=None` and `#token: 512` are evidence, and hide nothing. */
export const hidesNothing = (name: string, value: string): boolean =>
  /^(|none|null|true|false|\[\]|\$\{?[a-z]+_[a-z_]+\}?)$/i.test(value) ||
  (/token$/.test(name) && !name.startsWith('-') && /^[\d.]{1,7}$/.test(value));
