// The one place where a user's bytes become text. PowerShell's `>` and Notepad write UTF-16, with a BOM or without.
import detect from 'charset-detector';

/** As many bytes as tell what a file is. */
export const SAMPLE_BYTES = 512;
/** The detector judges UTF-16 by this many bytes; more would only cost time. */
const DETECTED_BYTES = 30;
/** Out of 100. The detector gives any bytes 10 as UTF-16, and 10 more for a stray NUL. */
const LEAST_CONFIDENCE = 50;

/** Code pages such as Latin-1 are read as UTF-8: the errors that we look for are ASCII in all of them. */
const decoderFor = (head: Uint8Array) =>
  new TextDecoder(
    detect(head.subarray(0, DETECTED_BYTES)).find(
      ({ charsetName, confidence }) => charsetName.startsWith('UTF-16') && confidence >= LEAST_CONFIDENCE,
    )?.charsetName,
  );

export const decodeText = (bytes: Uint8Array): string => decoderFor(bytes).decode(bytes);

/** Invalid bytes, and control characters other than a terminal's. */
// eslint-disable-next-line no-control-regex
const NOT_TEXT = /[\0-\x06\x0e-\x1a\x1c-\x1f\ufffd]/g;
/** What a part in another encoding becomes when it is read as UTF-16. */
const MISREAD = /(?<![\u0100-\uffff])[\u0100-\uffff]{160}/;

/** Looks around each NUL, which is quick to find. A long run of them is only the hole that a truncation leaves. */
function hasBinary(utf8: Buffer, from: number): boolean {
  for (let at = from; at >= 0; at = utf8.indexOf(0, at + SAMPLE_BYTES)) {
    const sample = utf8.toString('utf8', at - SAMPLE_BYTES, at + SAMPLE_BYTES).replace(/\0{4,}/g, '');
    if ((sample.match(NOT_TEXT)?.length ?? 0) > Math.max(4, sample.length / 10)) return true;
  }
  return false;
}

/** Brings the chunks of one log to UTF-8, and keeps track of whether they were text. */
export class LogDecoder {
  private decoder: TextDecoder | undefined;
  private hasAscii = false;
  private garbled = false;

  decode(chunk: Uint8Array): Buffer {
    const isFirst = !this.decoder;
    this.decoder ??= decoderFor(chunk);
    // UTF-8 stays as bytes, since most lines of a large log are never decoded.
    const text = this.decoder.encoding === 'utf-8' ? undefined : this.decoder.decode(chunk, { stream: true });
    const utf8 = text === undefined ? Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length) : Buffer.from(text);
    this.hasAscii ||= utf8.some((byte) => byte > 8 && byte < 127);
    this.garbled ||= MISREAD.test(text ?? '') || hasBinary(utf8, isFirst ? 0 : utf8.indexOf(0));
    return utf8;
  }

  /** Why the log cannot be called healthy, if some of it could not be read. */
  caveat(name: string): string | undefined {
    if (!this.decoder || (this.hasAscii && !this.garbled)) return undefined;
    return `${name} is not a text log: all or part of it is neither UTF-8 nor UTF-16. The part that could be read shows no IPC fault.`;
  }
}
