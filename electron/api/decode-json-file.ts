/** Windows saves redirected output as UTF-16. JSON begins with an ASCII character, so a zero byte shows the order. */
export function decodeJsonFile(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const encoding = first === 0xff || second === 0 ? 'utf-16le' : first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}
