// Brings a log to UTF-8, whatever saved it. PowerShell's `>` and Notepad write UTF-16, with a BOM or without.

/** As many bytes as tell what a file is. */
export const SNIFF_BYTES = 512;

function utf16Of(head: Uint8Array): 'utf-16le' | 'utf-16be' | undefined {
  if (head[0] === 0xff && head[1] === 0xfe) return 'utf-16le';
  if (head[0] === 0xfe && head[1] === 0xff) return 'utf-16be';
  // A log is mostly ASCII, so every other byte is zero. A run of zeros, as a truncation leaves, has them on both sides.
  const zerosAt = (side: number) => head.filter((byte, index) => byte === 0 && index % 2 === side).length;
  const lean = (zerosAt(1) - zerosAt(0)) / head.length;
  return lean > 0.2 ? 'utf-16le' : lean < -0.2 ? 'utf-16be' : undefined;
}

/** Makes the converter for a stream that starts with `head`. It takes the chunks in turn, `head` among them. */
export function utf8Converter(head: Uint8Array): (chunk: Uint8Array) => Uint8Array {
  const encoding = utf16Of(head.subarray(0, SNIFF_BYTES));
  if (!encoding) return (chunk) => chunk;
  const decoder = new TextDecoder(encoding);
  return (chunk) => Buffer.from(decoder.decode(chunk, { stream: true }));
}

/** Whether these converted bytes have more control characters than a terminal's output would. */
export function looksBinary(head: Uint8Array): boolean {
  const bytes = head.subarray(0, SNIFF_BYTES);
  const controls = bytes.filter((byte) => byte < 32 && byte > 0 && (byte < 7 || byte > 13) && byte !== 27).length;
  return controls > 4 && controls > bytes.filter((byte) => byte > 0).length / 20;
}
