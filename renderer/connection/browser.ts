// The engine's connection as a browser reaches it: over HTTP, with the token that `ipcscope serve` printed.
import type { Connection, EngineEvent, Reply } from '../../electron/api/contract';

export type LinkState = 'open' | 'lost' | 'refused';

const TOKEN_KEY = 'ipcscope-token';
const RETRY_MS = 1500;

export const LINK_TROUBLE = {
  lost: 'The connection to ipcscope is lost. Check that `ipcscope serve` and any SSH tunnel are still running.',
  refused:
    'ipcscope does not accept this page’s token. Open the address that `ipcscope serve` printed when it last started.',
};

/** Takes the token out of the address, where it would be bookmarked or copied along with it. */
function adoptToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return false;
  sessionStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', location.pathname);
  return true;
}

const authorization = () => ({
  Authorization: `Bearer ${encodeURIComponent(sessionStorage.getItem(TOKEN_KEY) ?? '')}`,
});

export async function readLines(body: ReadableStream<BufferSource>, onLine: (line: string) => void): Promise<void> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines) if (line.trim()) onLine(line);
  }
}

async function call(name: string, input: unknown): Promise<Reply> {
  const headers = { ...authorization(), 'Content-Type': 'application/json' };
  try {
    const response = await fetch(`api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) });
    if (response.status === 401) return { ok: false, message: LINK_TROUBLE.refused };
    if (response.headers.get('Content-Type')?.includes('json')) return (await response.json()) as Reply;
    return { ok: false, message: `The server answered ${response.status}: ${await response.text()}` };
  } catch {
    return { ok: false, message: LINK_TROUBLE.lost };
  }
}

export function connectOverHttp(onLink: (state: LinkState) => void): Connection {
  adoptToken();
  // Pasting a new address over an old one changes only the fragment, which loads nothing by itself.
  addEventListener('hashchange', () => adoptToken() && location.reload());

  async function stream(listener: (event: EngineEvent) => void, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const response = await fetch('api/events', { headers: authorization(), signal }).catch(() => undefined);
      if (response?.status === 401) return onLink('refused');
      if (response?.ok && response.body) {
        onLink('open');
        await readLines(response.body, (line) => listener(JSON.parse(line) as EngineEvent)).catch(() => undefined);
      }
      if (!signal.aborted) onLink('lost');
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  return {
    call,
    listen(listener) {
      const stop = new AbortController();
      void stream(listener, stop.signal);
      return () => stop.abort();
    },
  };
}
