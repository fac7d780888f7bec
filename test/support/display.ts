import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { findProgram } from './find-program';

/** A display of its own where Xvfb is installed, so that tests do not take over the desktop. */
export async function openDisplay() {
  if (!findProgram('Xvfb')) return { name: process.env.DISPLAY, close() {} };
  const server = spawn('Xvfb', ['-displayfd', '1', '-screen', '0', '1920x1200x24', '-nolisten', 'tcp', '-noreset'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const [number] = await once(server.stdout, 'data');
  return { name: `:${String(number).trim()}`, close: () => void server.kill() };
}
