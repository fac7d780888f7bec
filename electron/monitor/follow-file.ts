// `tail -F`: follows a file by name, through rotation and truncation. It polls, which also works over NFS and /proc/PID/root.
import { access, constants, stat, type FileHandle } from 'node:fs/promises';
import pLimit from 'p-limit';
import { Refusal } from '../../native-bridge/evidence/refusal';
import { removeSecrets } from '../../native-bridge/evidence/secrets/remove';
import { CHUNK_BYTES, fileTrouble, openFile, requireRegular } from '../../native-bridge/probes/logs/file';
import { packingOf } from '../../native-bridge/probes/logs/read';
import { LogDecoder } from '../../native-bridge/probes/logs/text';

interface FollowOptions {
  /** UTF-8, whatever the file is in. `caveat` says that some of the file is not text. */
  onChunk(chunk: Buffer, caveat?: string): void;
  /** What comes next starts a new file. */
  onRestart(why: 'replaced' | 'truncated'): void;
  /** Starts with the line that is this far before the end. By default the whole file is read. */
  tailBytes?: number;
}

export type Follower = ReturnType<typeof followFile>;

/** This much of what was read last is checked again, since a truncated file may have grown back past our place. */
const MARK_BYTES = 64;

const atStart = () => ({ offset: 0, mark: Buffer.alloc(0), decoder: new LogDecoder() });

async function readAt(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
  return buffer.subarray(0, bytesRead);
}

/** A secret is recognised by what stands before it, so reading never starts inside a line. */
async function lineStart(file: FileHandle, offset: number): Promise<number> {
  const from = Math.max(0, offset - CHUNK_BYTES);
  const before = await readAt(file, from, offset - from);
  return from + 1 + Math.max(before.lastIndexOf('\n'), before.lastIndexOf('\r'));
}

async function openLog(path: string, tailBytes = Infinity) {
  const file = await openFile(path);
  try {
    if (packingOf(await readAt(file, 0, 8))) throw new Error('it is compressed');
    const { size, ino, dev } = await file.stat();
    return { file, ino, dev, ...atStart(), offset: await lineStart(file, Math.max(0, size - tailBytes)) };
  } catch (error) {
    await file.close();
    throw error;
  }
}

type Place = Awaited<ReturnType<typeof openLog>>;

export function followFile(path: string, { onChunk, onRestart, tailBytes }: FollowOptions) {
  const serially = pLimit(1);
  let place: Place | undefined;
  let stopped = false;

  async function drain(at: Place): Promise<void> {
    const { size } = await at.file.stat();
    const mark = at.mark.length ? await readAt(at.file, at.offset - at.mark.length, at.mark.length) : at.mark;
    if (size < at.offset || !mark.equals(at.mark)) {
      Object.assign(at, atStart());
      onRestart('truncated');
    }
    while (!stopped && at.offset < size) {
      const chunk = await readAt(at.file, at.offset, Math.min(CHUNK_BYTES, size - at.offset));
      if (chunk.length === 0) return;
      at.offset += chunk.length;
      at.mark = Buffer.concat([at.mark, chunk.subarray(-MARK_BYTES)]).subarray(-MARK_BYTES);
      onChunk(at.decoder.decode(chunk), at.decoder.caveat(path));
    }
  }

  async function catchUp(): Promise<void> {
    if (stopped) return;
    place ??= await openLog(path, tailBytes);
    // The open file is read whatever has become of its name, since its writer may still be using it.
    const naming = Promise.all([stat(path), access(path, constants.R_OK)]);
    await Promise.allSettled([naming]);
    await drain(place);
    const [named] = await naming;
    if (named.ino === place.ino && named.dev === place.dev) return;
    requireRegular(named);
    if (!named.size) throw new Error('it was replaced by an empty file');
    const old = place.file;
    place = await openLog(path);
    await old.close();
    onRestart('replaced');
    await drain(place);
  }

  return {
    /** Reads what is new. Rejects with a Refusal while the path names no readable log; a later poll picks it up again. */
    poll: () =>
      serially(catchUp).catch((error: unknown) => {
        throw new Refusal(
          `Cannot follow ${removeSecrets(path)}: ${fileTrouble(error, place && 'it was deleted or moved')}.`,
        );
      }),
    stop() {
      stopped = true;
      return serially(async () => place?.file.close());
    },
  };
}
