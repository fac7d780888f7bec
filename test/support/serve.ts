import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { distPath } from '../../native-bridge/workers/paths';

/** Starts `ipcscope serve` on a free port. The caller stops it. */
export async function startServe(args = [], { env = {}, command = [process.execPath, distPath('cli.cjs')] } = {}) {
  const [file, ...first] = command;
  const child = spawn(file, [...first, 'serve', '--port', '0', ...args], { env: { ...process.env, ...env } });
  const exited = once(child, 'close');
  let [stdout, stderr] = ['', ''];
  child.stderr.on('data', (text) => (stderr += text));
  const [url, metricsUrl] = await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => {
      const urls = (stdout += text).match(/http:\S+(?=\n)/g);
      if (urls?.length === 2) resolve(urls);
    });
    void exited.then(() => reject(new Error(`ipcscope serve ended: ${stderr}`)), reject);
  });
  const { origin, hash } = new URL(url);
  const token = hash.slice('#token='.length);
  const post = (name, body, signal?) =>
    fetch(`${origin}/api/${name}`, { method: 'POST', headers: { Authorization: `Bearer ${token}` }, body, signal });
  return {
    child,
    url,
    origin,
    token,
    metricsUrl,
    post,
    /** Resolves with the `Reply`. */
    call: async (name, input = null) => (await post(name, JSON.stringify(input))).json(),
    stop: () => (child.kill(), exited),
  };
}
