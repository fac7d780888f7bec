export const BACKSLASH = 0x5c;

export const byteOf = (character: string): number => character.charCodeAt(0);

export const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);

/** Whether `part` stands at `at`. For a few bytes this is many times faster than `Buffer.compare`. */
export function hasAt(bytes: Uint8Array, at: number, part: Uint8Array): boolean {
  for (let index = 0; index < part.length; index++) {
    if (bytes[at + index] !== part[index]) return false;
  }
  return true;
}
