import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { READ_IN_FULL } from '../../electron/diagnosis/logs/splitter';
import { explainLogs } from '../../electron/engine/logs/logs';

export const LOG_CASES = readFileSync(new URL('../fixtures/logs/cases.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

export const explainBytes = (...logs) =>
  explainLogs(
    logs.map((log, index) => ({ kind: 'stream', name: `log${index}`, chunks: [Buffer.from(log)] })),
    { env: {}, here: false },
  );

const ORDINARY =
  '[2026-01-01 00:00:00 TP0] Decode batch. #running-req: 8, #token: 4096, gen throughput (token/s): 410.25\n';
/** Enough that what follows is found only by its keywords. Long lines are the quickest way there. */
export const PADDING = `${'x'.repeat(8191)}\n`.repeat(READ_IN_FULL / 8192) + ORDINARY.repeat(10);

const eachLine = (change) => (log) => `${log.split('\n').map(change).join('\n')}\n`;
const TIME = '2026-03-04T10:12:01.123456789Z';
const utf16 = (log) => Buffer.from(log, 'utf16le');
const coloured = (line) => `\x1b[1;36m${line.slice(0, 12)}\x1b[0;0m\x1b[31m${line.slice(12)}\x1b[0m`;
const halves = (line) => [line.slice(0, line.length >> 1), line.slice(line.length >> 1)];
const docker = (log) =>
  JSON.stringify({ log, stream: 'stderr', time: TIME }).replace(
    /[<>&']/g,
    (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`,
  );
const journald = (MESSAGE) => JSON.stringify({ __REALTIME_TIMESTAMP: '1772619121000000', _PID: '7', MESSAGE });

/** Forms that leave a line's words together, so that they are found anywhere in a large log. */
export const PLAIN_FORMS = {
  'as it is': (log) => log,
  CRLF: (log) => log.replaceAll('\n', '\r\n'),
  'bare CR': (log) => log.replaceAll('\n', '\r'),
  'Docker JSON': eachLine((line) => docker(`${line}\n`)),
  'Docker JSON without newlines': eachLine(docker),
  'journald JSON': eachLine(journald),
  'journald bytes': eachLine((line) => journald([...Buffer.from(coloured(line))])),
  'a JSON logger': (log) => `${JSON.stringify({ levelname: 'ERROR', message: log })}\n`,
  CRI: eachLine((line) => `${TIME} stderr F ${line}`),
  Compose: eachLine((line) => `\x1b[36mserver-1  |\x1b[0m ${line}`),
  kubectl: eachLine((line) => `[pod/llm-0/server] ${TIME} ${line}`),
  syslog: eachLine((line) => `Mar  4 10:12:01 ws01 python3[700]: ${line}`),
  Ray: eachLine((line) => `\x1b[36m(Actor pid=700, ip=192.0.2.1)\x1b[0m ${line}`),
  'invalid bytes': (log) =>
    Buffer.concat(log.split('\n').flatMap((line) => [Buffer.from(line), Buffer.from([32, 0xff, 0xc3, 10])])),
};

export const FORMS = {
  ...PLAIN_FORMS,
  colour: eachLine(coloured),
  'colour as syslog spells it': eachLine((line) => coloured(line).replaceAll('\x1b', '#033')),
  BOM: (log) => `\ufeff${log}`,
  'UTF-16LE': (log) => utf16(`\ufeff${log.replaceAll('\n', '\r\n')}`),
  'UTF-16BE': (log) => utf16(`\ufeff${log}`).swap16(),
  'UTF-16LE without a BOM': utf16,
  'UTF-16BE without a BOM': (log) => utf16(log).swap16(),
  gzip: (log) => gzipSync(log),
  'gzip of UTF-16': (log) => gzipSync(utf16(`\ufeff${log}`)),
  'gzip in two members': (log) => Buffer.concat(halves(log).map((half) => gzipSync(half))),
  'Docker JSON in pieces': eachLine((line) =>
    halves(`${coloured(line)}\r\n`)
      .map(docker)
      .join('\n'),
  ),
  'CRI in pieces': eachLine((line) =>
    halves(line)
      .map((half, last) => `${TIME} stderr ${last ? 'F' : 'P'} ${half}`)
      .join('\n'),
  ),
  'a JSON logger under Compose': (log) => `server-1  | ${JSON.stringify({ msg: '', exc_info: log })}`,
  'quoted in a comment': eachLine((line) => `> ${line}`),
  'no-break spaces': (log) => log.replaceAll(' ', '\u00a0'),
  indented: eachLine((line) => `    ${line}`),
  'other line numbers': (log) => log.replace(/(line |\.(?:cc|cuh|cpp|py|h):)\d+/g, '$17'),
  'wrapped at spaces': eachLine((line) => line.replace(/(.{40,80}) /g, '$1\n')),
  'wrapped at column 80': eachLine((line) => line.replace(/.{80}/g, '$&\n')),
};

/** The logs of a fixture in which each starts with `=== CAUSE: what it is`. */
export const reportsIn = (file) =>
  readFileSync(new URL(`../fixtures/logs/${file}`, import.meta.url), 'utf8')
    .split(/^=== /m)
    .slice(1)
    .map((report) => {
      const [, cause, name, log] = /^([\w-]+): (.*)\n([^]*)\n$/.exec(report);
      return { cause, name, log };
    });
