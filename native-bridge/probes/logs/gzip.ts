// Unpacks gzip as far as zcat does. When a write meets damage, zlib drops the text that it has just unpacked, and that
// is where a log has its error. So a second decoder stays one write behind, and takes the bad part byte by byte.
import { createGunzip, type Gunzip, type ZlibOptions } from 'node:zlib';

/** Deflate packs up to a thousand to one, and all that one write unpacks is held at once. */
const INPUT_BYTES = 16 * 1024;
/** zlib may have taken in this many bytes that it has not yet checked. */
const READ_AHEAD = 16;
const OPTIONS = { chunkSize: 32 * 1024, readableHighWaterMark: 2 ** 30 } as ZlibOptions;

/** Without `bytes`, it ends the input. */
async function unpack(decoder: Gunzip, bytes?: Uint8Array) {
  const before = decoder.bytesWritten;
  const error = await new Promise<Error | null | undefined>((resolve) => {
    decoder.removeAllListeners('error').on('error', resolve);
    if (bytes) decoder.write(bytes, resolve);
    else decoder.end().on('end', resolve).resume();
  });
  return { error, text: (decoder.read() as Buffer | null) ?? Buffer.alloc(0), used: decoder.bytesWritten - before };
}

/** The text of every member. `onDamage` hears why that is not the whole log. */
export async function* gunzip(
  chunks: AsyncIterable<Uint8Array>,
  onDamage: (reason: string) => void,
): AsyncGenerator<Uint8Array> {
  let decoders: [ahead: Gunzip, behind: Gunzip] | undefined;
  for await (let rest of chunks) {
    while (rest.length) {
      // zlib stops at zeros after a member. They only fill a block, as on a tape.
      const start = decoders ? 0 : rest.findIndex((byte) => byte !== 0);
      if (start < 0) break;
      const [ahead, behind] = (decoders ??= [createGunzip(OPTIONS), createGunzip(OPTIONS)]);
      const packed = rest.subarray(start, start + INPUT_BYTES);
      const { error, text, used } = await unpack(ahead, packed);
      if (error) {
        for (let from = 0, to = Math.max(1, used - READ_AHEAD); to <= packed.length && !behind.destroyed; from = to++) {
          yield (await unpack(behind, packed.subarray(from, to))).text;
        }
        return onDamage(error.message);
      }
      const caughtUp = unpack(behind, packed);
      yield text;
      await caughtUp;
      rest = rest.subarray(start + used);
      if (used < packed.length) decoders = undefined;
    }
  }
  const error = decoders && (await unpack(decoders[0])).error;
  if (error) onDamage(error.message);
}
