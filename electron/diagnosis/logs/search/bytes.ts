export const BACKSLASH = 0x5c;

/** Both searches look up four bytes at a time in a hash table. */
export const WORD = 4;
export const SLOTS = 2 ** 16;
export const slotOf = (word: number): number => Math.imul(word, 0x9e3779b1 | 0) >>> 16;

export const byteOf = (character: string): number => character.charCodeAt(0);

export const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);

/** Whether `part` stands at `at`. For a few bytes this is many times faster than `Buffer.compare`. */
export function hasAt(bytes: Uint8Array, at: number, part: Uint8Array): boolean {
  for (let index = 0; index < part.length; index++) {
    if (bytes[at + index] !== part[index]) return false;
  }
  return true;
}
