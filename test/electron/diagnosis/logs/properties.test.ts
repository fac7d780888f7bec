import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExplainResult } from '../../../../electron/api/logs';
import { ENTRIES, entriesFor, KEYWORDS } from '../../../../electron/diagnosis/logs/catalogue';
import { LineSplitter } from '../../../../electron/diagnosis/logs/splitter';
import { explainLogs } from '../../../../electron/engine/logs/logs';
import { explainBytes, FORMS, LOG_CASES } from '../../../support/logs';
import { failingLine, logOf } from '../../../support/sample-log';

const seeded = { seed: 4, numRuns: 200 };
const logs = fc.constantFrom(...LOG_CASES.map(({ log }) => log));

function cut(bytes, places) {
  const ends = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.slice(1).map((end, index) => bytes.subarray(ends[index], end));
}

test('where a stream is cut into chunks changes nothing', () =>
  fc.assert(
    fc.asyncProperty(logs, fc.constantFrom(...Object.values(FORMS)), fc.array(fc.nat()), async (log, form, places) => {
      const bytes = Buffer.from(form(log));
      const input = { kind: 'stream', name: 'log0', chunks: cut(bytes, places) };
      const inChunks = await explainLogs([input], { env: {}, here: false });
      expect({ ...inChunks, at: 0 }).toEqual({ ...(await explainBytes(bytes)), at: 0 });
    }),
    seeded,
  ));

test('a log with any bytes or JSON spliced into it gives a valid result', () => {
  const noise = fc.oneof(
    fc.uint8Array(),
    fc
      .dictionary(
        fc.constantFrom('MESSAGE', 'log', 'stream', 'rank', 'pid', 'time', '__REALTIME_TIMESTAMP'),
        fc.jsonValue(),
      )
      .map((fields) => Buffer.from(`\n${JSON.stringify(fields)}\n`)),
  );
  return fc.assert(
    fc.asyncProperty(logs, fc.array(fc.nat(), { minLength: 1 }), noise, async (log, places, bytes) => {
      const spliced = Buffer.concat(cut(Buffer.from(log), places).flatMap((part) => [part, bytes]));
      expect(ExplainResult.safeParse(await explainBytes(spliced)).error).toBeUndefined();
    }),
    seeded,
  );
});

test('the splitter gives the lines that splitting the whole text gives', () =>
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('a', 'é', ' ', '\n', '\r') }), fc.array(fc.nat()), (text, places) => {
      const lines = [];
      const splitter = new LineSplitter([], { line: (line) => lines.push(line), wantsMore: () => false });
      for (const chunk of cut(Buffer.from(text), places)) splitter.push(chunk);
      splitter.end();
      expect(lines).toEqual(text.split(/[\r\n]/).filter(Boolean));
    }),
    seeded,
  ));

test('a line is tried against the signatures whose words it includes, even where keywords overlap', () => {
  const keyword = fc.constantFrom(...KEYWORDS);
  // Each keyword's end is followed by the rest of any keyword that starts with it.
  const overlapping = KEYWORDS.flatMap((first) =>
    KEYWORDS.filter((next) => next.startsWith(first.slice(-4))).map((next) => first + next.slice(4)),
  );
  for (const text of [...KEYWORDS, ...overlapping, ...fc.sample(fc.string({ unit: keyword, maxLength: 4 }), seeded)]) {
    const includes = (word) => text.toLowerCase().includes(word.toLowerCase());
    expect(entriesFor(text.toUpperCase()), text).toEqual(
      ENTRIES.filter(({ signature }) => signature.says?.some(includes)),
    );
  }
});

test('ten times as many errors, in words that never repeat, give no more events', async () => {
  const [few, many] = await Promise.all([1e5, 1e6].map((bytes) => explainBytes(logOf(failingLine, bytes))));
  expect(many.events.length).toBe(few.events.length);
  expect(many.events[0].count).toBeGreaterThan(9 * few.events[0].count);
});
