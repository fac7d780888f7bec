import escapeRegExp from 'escape-string-regexp';
import { NAME_PLACES, namesNobody } from './name-places';
import { isPseudonym, type Kind, type Pseudonyms } from './pseudonyms';

/** An escape, a colour code or a URL's `%2F` ends in a letter or a digit, but a new word starts after it. */
const WORD_START = String.raw`(?<=^|[^\p{L}\d]|\\[nrt]|\[[\d;]{0,12}m|%[\dA-F]{2})`;

const NOT_A_FLAG = String.raw`(?<!(?:^|\s)--)`;

const anyOf = (names: string[]) =>
  names
    .sort((a, b) => b.length - a.length)
    .map(escapeRegExp)
    .join('|') || '(?!)';

/** Names of hosts and users and serial numbers: learnt where their place shows what they are, then replaced everywhere. */
export function createNames(pseudonym: Pseudonyms, isOrdinary: (name: string) => boolean) {
  const known = new Map<string, string>();
  /** The known names that are surely no words. Only these are also replaced inside a file's or a variable's name. */
  const certain = new Set<string>();

  /** `ofService`: it stands in a URL or alone, where a first part of only letters is usually a word, such as `gateway`. */
  function learn(kind: Kind, name: string, ofService = false): string {
    if (!name || namesNobody(name) || isPseudonym(name)) return name;
    const [short = name, ...domain] = kind === 'host' ? name.split('.') : [name];
    // kestrel7.lab.example.org is kestrel7, but api.example.org is not every "api".
    const mayBeWord = ofService && /^[a-z]+$/i.test(short);
    const isWord = domain.length > 0 && (isOrdinary(short) || (mayBeWord && domain.length <= 2));
    const alias = pseudonym(kind, isWord ? name : short);
    for (const spelling of (isWord ? [name] : [name, short]).map((each) => each.toLowerCase())) {
      if (!known.has(spelling)) known.set(spelling, alias);
      if (!mayBeWord) certain.add(spelling);
    }
    const suffix = domain.join('.').toLowerCase();
    if (domain.length > 1) known.set(suffix, pseudonym('domain', suffix));
    return alias;
  }

  const replaceInPlaces = (text: string): string =>
    NAME_PLACES.reduce(
      (rest, { kind, pattern, ofService }) => rest.replace(pattern, (name) => learn(kind, name, ofService)),
      text,
    );

  /** Call it once all is learnt. */
  function replacerOfKnown(): (text: string) => string {
    const isPlain = (name: string) => isOrdinary(name) && !known.get(name)?.startsWith('serial');
    const distinct = [...known.keys()].filter((name) => !isPlain(name));
    const anywhere = anyOf(distinct.filter((name) => certain.has(name) || name.includes('.')));
    const plain = anyOf([...known.keys()].filter(isPlain));
    const places = [
      String.raw`${WORD_START}${NOT_A_FLAG}(?:${anywhere})(?![\p{L}\d])`,
      String.raw`(?<![\w./-])(?:${anyOf(distinct)})(?![\w/-]|\.\w)`,
      String.raw`(?<![\w.-])(?:${plain})(?=@[a-z])|(?<=\w@)(?:${plain})(?![\w.-])`,
    ];
    const pattern = new RegExp(places.join('|'), 'giu');
    return (text) => text.replace(pattern, (name) => known.get(name.toLowerCase()) ?? name);
  }

  return { learn, replaceInPlaces, replacerOfKnown };
}
