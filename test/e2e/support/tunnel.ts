import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Passes bytes to `ipcscope serve`, as an SSH tunnel does. */
export async function openTunnel(server) {
  const { port, hash } = new URL(server.url);
  const sockets = new Set();
  let dead = false;
  const listener = createServer((near) => {
    const ends = dead ? [near] : [near, connect(Number(port), '127.0.0.1')];
    for (const end of ends) sockets.add(end.on('error', () => {}));
    if (!dead) near.pipe(ends[1]).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return {
    url: `http://127.0.0.1:${listener.address().port}/${hash}`,
    /** Every connection stays open, and never passes a byte again. */
    freeze() {
      dead = true;
      for (const socket of sockets) socket.unpipe();
    },
    /** New connections work again. */
    mend: () => void (dead = false),
    close() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
