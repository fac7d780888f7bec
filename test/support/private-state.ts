// Keeps this process, and every process that it starts, out of the user's own history and settings.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const home = mkdtempSync(join(tmpdir(), 'ipcscope-test-'));
process.env.XDG_STATE_HOME = join(home, 'state');
process.env.XDG_CONFIG_HOME = join(home, 'config');

export const removePrivateState = () => rmSync(home, { recursive: true, force: true });
process.on('exit', removePrivateState);

// Test files run side by side: each sees only the jobs that it started.
process.env.IPCSCOPE_WATCH_PID = String(process.pid);
