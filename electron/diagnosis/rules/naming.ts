const MOST_LISTED = 8;

/** "a", "a and b", "a, b and c"; a long list ends in "and 5 more". */
export function listed(items: (string | number)[]): string {
  const shown =
    items.length > MOST_LISTED ? [...items.slice(0, MOST_LISTED - 1), `${items.length - MOST_LISTED + 1} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

/** "GPU 0", "ranks 1 and 3". */
export const named = (noun: string, items: (string | number)[]): string =>
  `${noun}${items.length === 1 ? '' : 's'} ${listed(items)}`;

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
