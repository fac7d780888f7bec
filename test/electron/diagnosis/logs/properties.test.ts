import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExplainResult } from '../../../../electron/api/logs';
import { createKeywordFinder } from '../../../../electron/diagnosis/logs/search/keyword-finder';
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
      const splitter = new LineSplitter(() => Infinity, { line: (line) => lines.push(line), wantsMore: () => false });
      for (const chunk of cut(Buffer.from(text), places)) splitter.push(chunk);
      splitter.end();
      expect(lines).toEqual(text.split(/[\r\n]/).filter(Boolean));
    }),
    seeded,
  ));

test('the keyword finder finds the keywords that `includes` finds', () => {
  const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'B', 'b', ' '), minLength, maxLength });
  fc.assert(
    fc.property(fc.array(word(7, 10), { minLength: 1 }), word(0, 9), word(0, 300), (keywords, before, after) => {
      const text = `${before}${keywords[0].toUpperCase()}${after}`;
      const found = new Set();
      createKeywordFinder(keywords)(Buffer.from(text), 0, (keyword) => found.add(keyword));
      const lower = keywords.map((keyword) => keyword.toLowerCase());
      expect(found).toEqual(new Set(lower.filter((keyword) => text.toLowerCase().includes(keyword))));
    }),
    seeded,
  );
});

test('ten times as many errors, in words that never repeat, give no more events', async () => {
  const [few, many] = await Promise.all([1e5, 1e6].map((bytes) => explainBytes(logOf(failingLine, bytes))));
  expect(many.events.length).toBe(few.events.length);
  expect(many.events[0].count).toBeGreaterThan(9 * few.events[0].count);
});
