import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_REPORT_BYTES } from '../../../electron/api/constants';
import { compareReports } from '../../../electron/report/compare';
import { parseReport, readReport } from '../../../electron/report/reader';
import { forSharing } from '../../../electron/report/redaction/redact';
import { renderReport } from '../../../electron/report/render';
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
  ['copied from an issue with its fence', `\`\`\`json\n${text}\n\`\`\`\n`],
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

/** Every place in a JSON value, as its holder and its key. */
const placesIn = (holder) =>
  Object.entries(holder).flatMap(([key, value]) => [
    [holder, key],
    ...(value && typeof value === 'object' ? placesIn(value) : []),
  ]);

/** Odd values of the same type, which the schema lets through. */
function odd(value, pick) {
  if (typeof value === 'number') return [0, -1, 0.5, 99, 1e300, -1e300][pick % 6];
  if (Array.isArray(value)) return [[], [...value, ...value], value.toReversed(), value.slice(1)][pick % 4];
  return typeof value === 'boolean' ? !value : value;
}

test('a report that opens can be redacted, compared and shown, however its figures and lists disagree', async () => {
  const real = readFileSync('test/fixtures/formats/v1/reports/failing.json', 'utf8');
  const original = parseReport('r.json', real);
  let opened = 0;
  async function survives(seed) {
    const json = JSON.parse(real);
    const places = placesIn(json).filter(([holder, key]) => key !== 'schemaVersion' && !('repeat' in holder));
    for (const [at, pick] of fc.sample(fc.tuple(fc.nat(), fc.nat()), { seed, numRuns: 400 })) {
      const [holder, key] = places[at % places.length];
      if (!Array.isArray(holder)) holder[key] = odd(holder[key], pick);
    }
    let report;
    try {
      report = parseReport('r.json', JSON.stringify(json));
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
      return;
    }
    opened++;
    expect(compareReports(original, report).summary).toMatch(/\w/);
    const shared = forSharing(report, { redact: true });
    for (const format of ['md', 'html']) expect(await renderReport(shared, format)).toContain('ipcscope report');
  }
  await fc.assert(fc.asyncProperty(fc.nat(), survives), { seed: 5, numRuns: 25, endOnFailure: true });
  expect(opened).toBeGreaterThan(12);
});
