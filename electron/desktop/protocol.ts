import { protocol } from 'electron';
import { readAsset } from '../web/assets';

const SCHEME = 'ipcscope';

/** A scheme of its own: unlike file://, it carries the CSP as a header, and `'self'` then means only the renderer. */
export const APP_URL = `${SCHEME}://app/`;

/** Must run before the app is ready. */
export function declareProtocol(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: SCHEME, privileges: { standard: true, secure: true } }]);
}

export function serveProtocol(): void {
  protocol.handle(SCHEME, async ({ url }) => {
    const asset = await readAsset(new URL(url).pathname);
    return asset
      ? new Response(new Uint8Array(asset.body), { headers: asset.headers })
      : new Response(null, { status: 404 });
  });
}
