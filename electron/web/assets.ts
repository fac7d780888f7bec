import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { packageRoot } from '../../native-bridge/workers/paths';

export const SECURITY_HEADERS = {
  'Content-Security-Policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-store',
};

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
};

/** No part of such a path can be `..`. */
const ASSET_PATH = /^(\/\w[\w.-]*)+$/;

/** A file of the built renderer, with the headers that both the window and the browser get. */
export async function readAsset(
  urlPath: string,
): Promise<{ body: Buffer; headers: Record<string, string> } | undefined> {
  const path = urlPath === '/' ? '/index.html' : urlPath;
  const type = TYPES[extname(path)];
  if (!type || !ASSET_PATH.test(path)) return undefined;
  const body = await readFile(join(packageRoot, 'dist', 'renderer', path)).catch(() => undefined);
  return body && { body, headers: { ...SECURITY_HEADERS, 'Content-Type': type } };
}
