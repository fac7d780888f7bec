import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readStored } from '../../../../electron/history/stored-file';
import { scratchFolder } from '../../../support/cli';
import { engineForTest } from '../../../support/engine';
import { explainBytes } from '../../../support/logs';
import { fdLimitError, logOf, ordinaryLine } from '../../../support/sample-log';

const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const utf16 = (text) => Buffer.from(text, 'utf16le');
const utf32 = (text) => Buffer.from(Uint32Array.from(text, (letter: string) => letter.charCodeAt(0)).buffer);
const noise = (outputLength) => createHash('shake256', { outputLength }).digest();
const SOUND = logOf(ordinaryLine, 3000).toString();
const FAILED = SOUND + fdLimitError(1);

test.each(
  Object.entries({
    'a stray NUL': (log) => joined('a\0', log),
    'a NUL after each line': (log) => log.replaceAll('\n', '\n\0'),
    'the hole that a truncation leaves': (log) => joined(Buffer.alloc(4097), log),
    'invalid bytes': (log) => joined([0xff, 0xc3, 0x28], log),
    'Latin-1': (log) => Buffer.from(`Démarrage de la tâche à Zürich\n${log}`, 'latin1'),
    'colour codes': (log) => `${'\x1b[1m-\x1b[0m'.repeat(60)}\n${log}`,
    'Chinese in UTF-8': (log) => `${'正在启动服务器'.repeat(40)}\n${log}`,
    'UTF-16LE without a BOM': (log) => utf16(`🚀 启动 100%|████|\n${log}`),
    'UTF-16BE without a BOM': (log) => utf16(`\x1b[1m启动\x1b[0m\n${log}`).swap16(),
    'UTF-16 that is cut inside a character': (log) => utf16(`\ufeff${log}.`).subarray(0, -1),
  }),
)('a log with %s is read', async (_, save) => {
  expect((await explainBytes(save(SOUND))).verdict).toBe('healthy');
  expect((await explainBytes(save(FAILED))).findings[0].cause).toBe('fd-limit');
});

test.each(
  Object.entries({
    'only zeros': Buffer.alloc(100_000),
    'only 0xff': Buffer.alloc(1000, 0xff),
    'a few random bytes': noise(40),
    'gzipped random bytes': gzipSync(noise(5000)),
    'a program': readFileSync(process.execPath).subarray(0, 20_000),
    'text, then random bytes': joined(SOUND, noise(5000)),
    'UTF-32': utf32(SOUND),
    'UTF-32 with a BOM': utf32(`\ufeff${SOUND}`),
    'UTF-8, then UTF-16': joined(SOUND, utf16(SOUND)),
    'UTF-16, then UTF-8': joined(utf16(`\ufeff${SOUND}`), fdLimitError(1)),
    'UTF-16 that starts with no Latin letter': utf16(`${'正在启动服务器'.repeat(3)}\n${SOUND}`),
    'UTF-16 whose start suggests the other byte order': utf16(`${'─'.repeat(20)}\n${FAILED}`),
  }),
)('%s is never healthy', async (_, bytes) => {
  expect(await explainBytes(bytes)).toMatchObject({
    verdict: 'unknown',
    summary: expect.stringContaining('not a text log'),
  });
});

test('an uploaded report is decoded by the engine', async () => {
  const { call } = await engineForTest();
  const report = await call('report.collect', { runs: [], redact: false });
  const base64 = utf16(JSON.stringify(report)).swap16().toString('base64');
  expect(await call('report.open', { name: 'report.json', base64 })).toEqual(report);
});

test('a stored file that an editor saved as UTF-16 is read', () => {
  const [path, content] = [join(scratchFolder(), 'settings.json'), { format: 'ipcscope-settings', version: 1 }];
  writeFileSync(path, utf16(`\ufeff${JSON.stringify(content)}`));
  expect(readStored(path, content)).toEqual({ state: 'ok', content });
});
