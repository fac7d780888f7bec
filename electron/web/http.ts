import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Refusal } from '../../native-bridge/evidence/refusal';
import { errorCode, messageOf } from '../../native-bridge/evidence/values';
import { SECURITY_HEADERS } from './assets';

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { ...SECURITY_HEADERS, 'Content-Type': 'application/json' }).end(JSON.stringify(value));
}

export async function readJson(request: IncomingMessage, mostBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    // Read to the end even when too large: a browser hears no answer while it is still sending.
    if ((size += chunk.length) <= mostBytes) chunks.push(chunk);
  }
  if (size > mostBytes) throw new HttpError(413, `The request is over ${mostBytes / 2 ** 20} MiB.`);
  try {
    return size === 0 ? null : JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new HttpError(400, 'The request is not JSON.');
  }
}

export interface Listening {
  port: number;
  close(): Promise<void>;
}

export class PortTaken extends Refusal {}

type Route = (request: IncomingMessage, response: ServerResponse, path: string) => Promise<void>;

export async function listen(host: string, port: number, route: Route): Promise<Listening> {
  const server = createServer((request, response) => {
    route(request, response, request.url?.split('?')[0] ?? '').catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else
        sendJson(response, error instanceof HttpError ? error.status : 500, { ok: false, message: messageOf(error) });
    });
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    if (errorCode(error) === 'EADDRINUSE') throw new PortTaken(`${host}:${port} is in use`);
    throw new Refusal(`cannot listen on ${host}:${port}: ${messageOf(error)}`);
  });
  // An accept can fail, as with EMFILE. The server goes on.
  server.on('error', () => {});
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
