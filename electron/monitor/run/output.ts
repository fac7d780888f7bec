import { spawn } from 'node:child_process';
import { closeSync, fstatSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { orUndefined } from '../../../native-bridge/evidence/values';
import { createPipe } from '../../../native-bridge/ffi/process';

/** How long output is still read after the command has ended, if processes that it left behind hold the pipe. */
const STRAGGLERS_MS = 500;

/** The kernel's default for fs.pipe-max-size, so that one read empties the pipe. */
const LARGEST_PIPE = 1 << 20;

const NEWLINE = 10;

export interface OutputOptions {
  onOutput(chunk: Buffer, source: 'stdout' | 'stderr'): void;
  /** Ends an unfinished last line on stdout, so that what is printed next has a line to itself. */
  endLastLine: boolean;
}

function relay(source: 'stdout' | 'stderr', { onOutput, endLastLine }: OutputOptions) {
  const { readFd, writeFd } = createPipe();
  const target = process[source];
  const buffer = Buffer.allocUnsafe(LARGEST_PIPE);
  let lastByte = NEWLINE;

  /** False when the target's buffer is full. */
  function pass(length: number): boolean {
    const chunk = Buffer.from(buffer.subarray(0, length));
    lastByte = chunk.at(-1) ?? lastByte;
    const hasRoom = target.write(chunk);
    onOutput(chunk, source);
    return hasRoom;
  }
  // A stream reads ahead even while paused. With `onread`, every byte is either still in the pipe or passed on.
  const options = { fd: readFd, readable: true, writable: false, onread: { buffer, callback: pass } };
  const reader = new Socket(options);
  const closed = new Promise((resolve) => reader.on('error', () => {}).on('close', resolve));
  const resume = () => reader.resume();
  // When our own reader has gone, the job finds its pipe closed, as it would have without us.
  target.removeAllListeners('error').on('error', () => reader.destroy());
  target.on('drain', resume);

  async function finish(): Promise<void> {
    await Promise.race([closed, sleep(STRAGGLERS_MS, undefined, { ref: false })]);
    target.off('drain', resume);
    if (!reader.destroyed) {
      reader.pause();
      // If our own reader was slow, the command's last output is still in the pipe. An empty pipe fails with EAGAIN.
      const length = orUndefined(() => readSync(readFd, buffer));
      if (length) pass(length);
    }
    const tail = endLastLine && source === 'stdout' && lastByte !== NEWLINE ? '\n' : '';
    await new Promise((resolve) => target.write(tail, resolve));
    if (reader.destroyed) return;
    // Processes that the command left behind would die of a broken pipe when we exit, so `cat` takes it over.
    spawn('cat', { stdio: [readFd, target.fd, 'ignore'] })
      .on('error', () => {})
      .unref();
    reader.destroy();
  }
  return { writeFd, finish };
}

/** Pipes for a command's stdout and stderr that copy every byte to our own, and show it to `onOutput`. */
export function relayOutput(options: OutputOptions) {
  const [out, error] = [fstatSync(1), fstatSync(2)];
  const stdout = relay('stdout', options);
  // Where both go to one place, one pipe keeps them in the order that they were written in.
  const stderr = out.dev === error.dev && out.ino === error.ino ? stdout : relay('stderr', options);
  const relays = [...new Set([stdout, stderr])];
  return {
    fds: [stdout.writeFd, stderr.writeFd],
    /** Call it once the command has its copies of `fds`. */
    release: () => relays.forEach(({ writeFd }) => closeSync(writeFd)),
    finish: () => Promise.all(relays.map(({ finish }) => finish())),
  };
}
