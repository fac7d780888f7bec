import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { MAX_REPORT_BYTES } from '../api/constants';
import type { Engine } from '../engine/engine';
import { readAsset, SECURITY_HEADERS } from './assets';
import { checkHostAndOrigin, checkToken } from './guards';
import { HttpError, listen, readJson, sendJson, type Listening } from './http';
import { renderMetrics } from './metrics';

/** The largest call compares two reports. */
const MOST_BODY_BYTES = 3 * MAX_REPORT_BYTES;
const MOST_UNREAD_BYTES = 4 * 2 ** 20;

async function sendMetrics(engine: Engine, response: ServerResponse): Promise<void> {
  const { contentType, text } = await renderMetrics(await engine.status());
  response.writeHead(200, { 'Content-Type': contentType }).end(text);
}

/** One JSON line for each event. Each kind replaces the last, so a reader that falls behind loses nothing by a gap. */
function streamEvents(engine: Engine, response: ServerResponse): void {
  response.writeHead(200, { ...SECURITY_HEADERS, 'Content-Type': 'application/x-ndjson' }).flushHeaders();
  const stop = engine.listen((event) => {
    if (response.writableLength < MOST_UNREAD_BYTES) response.write(`${JSON.stringify(event)}\n`);
  });
  response.on('close', stop);
}

/** The UI, the contract and /metrics, on loopback only. The token is in the URL's fragment, which no log records. */
export async function serveUi(engine: Engine, port: number): Promise<Listening & { url: string }> {
  const token = randomBytes(24).toString('hex');
  const listening = await listen('127.0.0.1', port, async (request, response, path) => {
    checkHostAndOrigin(request);
    if (path.startsWith('/api/')) {
      checkToken(request, token);
      if (path === '/api/events') return streamEvents(engine, response);
      if (request.method !== 'POST') throw new HttpError(405, 'A call is a POST.');
      const gone = new AbortController();
      response.on('close', () => gone.abort());
      const input = await readJson(request, MOST_BODY_BYTES);
      return sendJson(response, 200, await engine.call(path.slice('/api/'.length), input, gone.signal));
    }
    if (path === '/metrics') return sendMetrics(engine, response);
    const asset = await readAsset(path);
    if (!asset) throw new HttpError(404, 'There is nothing here.');
    response.writeHead(200, asset.headers).end(asset.body);
  });
  return { ...listening, url: `http://127.0.0.1:${listening.port}/#token=${token}` };
}

/** /metrics and nothing else, for an address that other machines can reach. */
export const serveMetrics = (engine: Engine, host: string, port: number): Promise<Listening> =>
  listen(host, port, async (_request, response, path) => {
    if (path !== '/metrics') throw new HttpError(404, 'Only /metrics is served on this address.');
    await sendMetrics(engine, response);
  });
