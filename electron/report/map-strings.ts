const isText = (value: unknown): value is string => typeof value === 'string';

/**
 * Copies a JSON value, changing each string. `key` is the field that holds it, or that holds its list. `changeList`
 * sees a list of strings whole, before its members are changed.
 */
export function mapStrings<T>(
  root: T,
  change: (text: string, key: string) => string,
  changeList: (texts: string[], key: string) => string[] = (texts) => texts,
): T {
  function copy(value: unknown, key: string): unknown {
    if (isText(value)) return change(value, key);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) {
      return (value.every(isText) ? changeList(value, key) : value).map((member) => copy(member, key));
    }
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copy(field, name)]));
  }
  return copy(root, '') as T;
}
