// Streams a log's text out of its bytes, through gzip and UTF-16, in constant memory.
import { Refusal } from '../../evidence/refusal';
import { gunzip } from './gzip';
import { LogDecoder, SAMPLE_BYTES } from './text';

/** A chunk is good until the next is asked for. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const MOST_GZIP_LAYERS = 3;

/** Formats by their first bytes, and the command that unpacks each. We unpack only gzip. */
const PACKED = [
  { magic: /^1f8b/, format: 'gzip data', command: 'zcat FILE' },
  { magic: /^28b52ffd/, format: 'zstd data', command: 'zstdcat FILE' },
  { magic: /^fd377a585a00/, format: 'xz data', command: 'xzcat FILE' },
  // BZh, the level, and the mark of a block or of the end
  { magic: /^425a683[1-9](314159|177245)/, format: 'bzip2 data', command: 'bzcat FILE' },
  { magic: /^504b0304/, format: 'a zip archive', command: 'unzip -p FILE' },
  { magic: /^4c504b5348485248/, format: 'a binary journal', command: 'journalctl --file FILE' },
];

export const packingOf = (head: Uint8Array) =>
  PACKED.find(({ magic }) => magic.test(Buffer.from(head.subarray(0, 8)).toString('hex')));

/** The bytes, unpacked, with enough in the first chunk to tell what they are. A first line of text is enough. */
async function* unpacked(
  name: string,
  chunks: Chunks,
  onDamage: (reason: string) => void,
  layers = 0,
): AsyncGenerator<Uint8Array> {
  const stream = (async function* () {
    yield* chunks;
  })();
  try {
    let head = Buffer.alloc(0);
    while (head.length < SAMPLE_BYTES && !(head.length > 8 && head.includes('\n'))) {
      const { done, value } = await stream.next();
      if (done) break;
      head = Buffer.concat([head, value]);
    }
    const whole = (async function* () {
      if (head.length) yield head;
      yield* stream;
    })();
    const packing = packingOf(head);
    if (!packing) return yield* whole;
    if (packing.format !== 'gzip data' || layers === MOST_GZIP_LAYERS) {
      throw new Refusal(`${name} is ${packing.format}. Unpack it first: ${packing.command} | ipcscope explain -`);
    }
    yield* unpacked(name, gunzip(whole, onDamage), onDamage, layers + 1);
  } finally {
    await stream.return();
  }
}

/** Passes on a log as UTF-8, with any caveat so far. Resolves to a caveat if what was passed on is not a whole text. */
export async function readLog(
  name: string,
  chunks: Chunks,
  onText: (chunk: Uint8Array, caveat?: string) => void,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const decoder = new LogDecoder();
  let damage: string | undefined;
  for await (const chunk of unpacked(name, chunks, (reason) => (damage ??= reason))) {
    if (signal?.aborted) throw new Refusal(`Reading ${name} was cancelled.`);
    onText(decoder.decode(chunk), decoder.caveat(name));
  }
  if (!damage) return decoder.caveat(name);
  return `${name} is a damaged or incomplete gzip file (${damage}). The part that could be read shows no IPC fault.`;
}
