import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_REPORT_BYTES } from '../../../electron/api/size-limits';
import { parseReport, readReport } from '../../../electron/report/reader';
import { Refusal } from '../../../native-bridge/evidence/refusal';
import { scratchFolder } from '../../support/cli';
import { sampleExchange, sampleFinding, sampleReport, sampleStatus } from '../../support/sample-runs';

const report = sampleReport({ findings: [sampleFinding({ summary: 'Größe × 2' })], exchanges: [sampleExchange()] });
const text = JSON.stringify(report, null, 2);
const changed = (fields) => JSON.stringify({ ...report, ...fields });
const utf16 = (content) => Buffer.from(content, 'utf16le');

function saved(content) {
  const path = join(scratchFolder(), 'r.json');
  writeFileSync(path, content);
  return path;
}

test.each([
  ['as written', text],
  ['with a BOM and CRLF', `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['as UTF-16', utf16(`\ufeff${text}\r\n`)],
  ['as UTF-16 without a BOM', utf16(text)],
  ['as big-endian UTF-16', utf16(`\ufeff${text}`).swap16()],
  ['with a field added later', changed({ later: true })],
])('opens a report %s', async (_how, content) => {
  expect(await readReport(saved(content))).toEqual(report);
});

const later = { host: { name: 'h', versions: { ipcscope: '99.0.0' } }, findings: [sampleFinding({ cause: 'new' })] };

test.each([
  [text.slice(0, 900), 'is a damaged report: its JSON is cut short'],
  [changed({ status: { ...report.status, gpus: 3 } }), 'is a damaged report: status.gpus is missing or not valid'],
  ['', 'is not an ipcscope report: it is empty'],
  ['Traceback', 'is not an ipcscope report: it is not JSON'],
  ['null', 'is not an ipcscope report: it is other JSON'],
  ['{"schemaVersion":2,"layers":[]}', 'is not an ipcscope report: it is other JSON'],
  [JSON.stringify(sampleStatus()), 'the output of another command'],
  ['<!doctype html><title>ipcscope report</title>', 'only the JSON format can be opened'],
  [changed({ schemaVersion: 2, status: null }), 'was written by a newer ipcscope (format version 2)'],
  [changed(later), 'was written by a newer ipcscope (99.0.0)'],
])('says what is wrong with file %#', async (content, message) => {
  await expect(readReport(saved(content))).rejects.toThrow(message);
});

test('refuses what is too large, missing or a folder', async () => {
  const path = saved(text);
  truncateSync(path, MAX_REPORT_BYTES + 1);
  await expect(readReport(path)).rejects.toThrow('too large: a report is at most 64 MiB');
  await expect(readReport('/dev/zero')).rejects.toThrow('too large');
  expect(() => parseReport('r.json', ' '.repeat(MAX_REPORT_BYTES + 1))).toThrow('too large');
  await expect(readReport(`${path}.gone`)).rejects.toThrow('there is no such file');
  await expect(readReport(scratchFolder())).rejects.toThrow('it is a folder');
});

test('whatever is done to a report, it opens or is refused by name', () => {
  const spliced = fc
    .tuple(fc.nat(text.length), fc.nat(40), fc.string())
    .map(([at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut));
  const replaced = fc
    .tuple(fc.constantFrom(...Object.keys(report)), fc.jsonValue())
    .map(([field, value]) => changed({ [field]: value }));
  fc.assert(
    fc.property(fc.oneof(spliced, replaced, fc.json()), (content) => {
      try {
        return parseReport('r.json', content).kind === 'ipcscope-report';
      } catch (error) {
        return error instanceof Refusal && error.message.startsWith('r.json ');
      }
    }),
    { seed: 5, numRuns: 1000 },
  );
});
