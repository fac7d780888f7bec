import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { HttpError } from './http';

/** Any port, since the near end of an SSH tunnel may have another. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Keeps out other sites' pages: by Origin when they call us, and by Host when their name is pointed at loopback. */
export function checkHostAndOrigin({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!LOOPBACK.test(host)) throw new HttpError(403, 'ipcscope answers only to 127.0.0.1 and localhost.');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new HttpError(403, 'Another site may not call ipcscope.');
}

const digest = (text: string) => createHash('sha256').update(text).digest();

/** Keeps out the machine's other users, who can reach loopback too. */
export function checkToken({ headers: { authorization = '' } }: IncomingMessage, token: string): void {
  if (timingSafeEqual(digest(authorization), digest(`Bearer ${token}`))) return;
  throw new HttpError(401, 'Open the whole address that ipcscope printed: its token changes at every start.');
}
