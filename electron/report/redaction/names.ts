import { NAME_PLACES, namesNobody } from './name-places';
import { isPseudonym, type Kind, type Pseudonyms } from './pseudonyms';

export const literally = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/** An escape, a colour or a URL's code ends in a letter or a digit, and still parts two words. */
const WORD_START = String.raw`(?<=^|[^\p{L}\d]|\\[nrt]|\[[\d;]{0,12}m|%[\dA-F]{2})`;

const anyOf = (names: string[]) =>
  names
    .sort((a, b) => b.length - a.length)
    .map(literally)
    .join('|') || '(?!)';

/** Names of hosts and users and serial numbers: learnt where they are plainly that, then replaced wherever they are. */
export function createNames(pseudonym: Pseudonyms, isOrdinary: (name: string) => boolean) {
  const known = new Map<string, string>();

  function learn(kind: Kind, name: string): string {
    if (!name || namesNobody(name) || isPseudonym(name)) return name;
    const [short = name, ...domain] = kind === 'host' ? name.split('.') : [name];
    // kestrel7.lab.example.org is kestrel7, but api.example.org is not every "api".
    const alias = pseudonym(kind, domain.length && isOrdinary(short) ? name : short);
    const spellings = domain.length && !isOrdinary(short) ? [name, short] : [name];
    for (const spelling of spellings) if (!known.has(spelling.toLowerCase())) known.set(spelling.toLowerCase(), alias);
    if (domain.length > 1) known.set(domain.join('.').toLowerCase(), pseudonym('domain', domain.join('.')));
    return alias;
  }

  const replaceInPlaces = (text: string): string =>
    NAME_PLACES.reduce((rest, { kind, pattern }) => rest.replace(pattern, (name) => learn(kind, name)), text);

  /** Call it once all is learnt. */
  function replacerOfKnown(): (text: string) => string {
    const isPlain = (name: string) => isOrdinary(name) && !known.get(name)?.startsWith('serial');
    const distinct = anyOf([...known.keys()].filter((name) => !isPlain(name)));
    const plain = anyOf([...known.keys()].filter(isPlain));
    const pattern = new RegExp(
      `${WORD_START}(?:${distinct})(?![\\p{L}\\d])|(?<![\\w.-])(?:${plain})(?=@[a-z])|(?<=\\w@)(?:${plain})(?![\\w.-])`,
      'giu',
    );
    return (text) => text.replace(pattern, (name) => known.get(name.toLowerCase()) ?? name);
  }

  return { learn, replaceInPlaces, replacerOfKnown };
}
