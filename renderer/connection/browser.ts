// The engine's connection as a browser reaches it: over HTTP, with the token that `ipcscope serve` printed.
import type { CallName, Reply } from '../../electron/api/contract';

/** `onBytes` is called while an answer arrives, which over a slow tunnel can take long. */
export type Send = (name: CallName, input: unknown, signal: AbortSignal, onBytes?: () => void) => Promise<Reply>;

const TOKEN_KEY = 'ipcscope-token';

export const LOST =
  'The connection to ipcscope is lost. Check that `ipcscope serve` and any SSH tunnel are still running.';
const REFUSED =
  'ipcscope does not accept this page’s token. Open the address that `ipcscope serve` printed when it last started.';

/** Takes the token out of the address, where it would be bookmarked or copied along with it. */
function adoptToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return false;
  sessionStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', location.pathname);
  return true;
}

const send: Send = async (name, input, signal, onBytes) => {
  const token = encodeURIComponent(sessionStorage.getItem(TOKEN_KEY) ?? '');
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  try {
    const response = await fetch(`api/${name}`, { method: 'POST', headers, body: JSON.stringify(input), signal });
    if (response.status === 401) return { ok: false, message: REFUSED };
    const counting = new TransformStream({ transform: (chunk, next) => (onBytes?.(), next.enqueue(chunk)) });
    const text = await new Response(response.body?.pipeThrough(counting)).text();
    if (response.headers.get('Content-Type')?.includes('json')) return JSON.parse(text) as Reply;
    return { ok: false, message: `The server answered ${response.status}: ${text}` };
  } catch {
    return { ok: false, message: LOST };
  }
};

export function connectOverHttp(): Send {
  adoptToken();
  // Pasting a new address over an old one changes only the fragment, which loads nothing by itself.
  addEventListener('hashchange', () => adoptToken() && location.reload());
  return send;
}
