import { spawn } from 'node:child_process';
import { closeSync, fstatSync } from 'node:fs';
import { Socket } from 'node:net';
import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { createPipe } from '../../../native-bridge/ffi/pipe';

/** How long output is still read after the command has ended, if processes that it left behind hold the pipe. */
const STRAGGLERS_MS = 500;

const NEWLINE = 10;

export interface OutputOptions {
  onOutput(chunk: Buffer, source: 'stdout' | 'stderr'): void;
  /** Ends an unfinished last line on stdout, so that what is printed next has a line to itself. */
  endLastLine: boolean;
}

function relay(source: 'stdout' | 'stderr', { onOutput, endLastLine }: OutputOptions) {
  const { readFd, writeFd } = createPipe();
  const reader = new Socket({ fd: readFd, readable: true, writable: false });
  const target = process[source];
  // When our own reader has gone, the job finds its pipe closed, as it would have without us.
  target.removeAllListeners('error').on('error', () => reader.destroy());
  reader.on('error', () => {}).pipe(target, { end: false });
  let lastByte = NEWLINE;
  reader.on('data', (chunk: Buffer) => {
    lastByte = chunk.at(-1) ?? lastByte;
    onOutput(chunk, source);
  });
  const closed = new Promise((resolve) => reader.on('close', resolve));

  async function finish(): Promise<void> {
    await Promise.race([closed, sleep(STRAGGLERS_MS, undefined, { ref: false })]);
    // A slow reader of ours may have kept us from the pipe for all that time.
    await turn();
    if (!reader.destroyed) {
      reader.unpipe(target);
      const unsent = reader.read() as Buffer | null;
      if (unsent) target.write(unsent);
    }
    const tail = endLastLine && source === 'stdout' && lastByte !== NEWLINE ? '\n' : '';
    await new Promise((resolve) => target.write(tail, resolve));
    if (reader.destroyed) return;
    // Those left behind keep their output, rather than dying of a broken pipe when we exit.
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
