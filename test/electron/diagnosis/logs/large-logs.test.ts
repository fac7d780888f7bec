// Past its first part, a log is decoded only around keywords. That must change no result.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KEYWORDS } from '../../../../electron/diagnosis/logs/catalogue';
import { LineSplitter, READ_IN_FULL } from '../../../../electron/diagnosis/logs/splitter';
import { explainLogs } from '../../../../electron/engine/logs/logs';
import { FORMS, LOG_CASES } from '../../../support/logs';
import { colouredLine, logOf } from '../../../support/sample-log';

const ESCAPES = ['\x1b', '#033', '^[', '\\x1b', '\\033', '\\u001b', '␛', ''];
const COLOURS = [
  ...ESCAPES.flatMap((escape) => [`${escape}[0m`, `${escape}[38;5;196m`]),
  ...['\x1b[m\x1b[K', '\x1b(B', '\x1b[?25l', '\x1b]0;title\x07', '\x1b]8;;file:///a.py\x1b\\', '\u200b'],
];
const BREAKS = ['\n', '\r\n'].flatMap((end) => ['', '    ', '\t', '> ', '> > ', '│ '].map((start) => end + start));

const jsonLines = (record) => (log) => log.replace(/[^\n]*\n/g, (line) => `${record(line)}\n`);
const ENVELOPES = [
  ...['as it is', 'Docker JSON', 'journald JSON', 'CRI'].map((name) => FORMS[name]),
  // As Python writes it: with spaces, and in ASCII.
  jsonLines((line) =>
    `{"log": ${JSON.stringify(line)}, "stream": "stdout"}`.replace(
      /[^ -~]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  ),
];

const insertEvery = (log, step, first, mark) =>
  log.replace(/.+/g, (line) => [...line].map((each, at) => (at % step === first % step ? mark : '') + each).join(''));
const width = fc.integer({ min: 20, max: 100 });
const disguises = fc.oneof(
  fc.tuple(fc.integer({ min: 1, max: 12 }), fc.nat(), fc.constantFrom(...COLOURS)).map(
    ([step, first, colour]) =>
      (log) =>
        insertEvery(log, step, first, colour),
  ),
  fc.tuple(width, fc.constantFrom(...BREAKS)).map(
    ([columns, mark]) =>
      (log) =>
        log.replace(new RegExp(`.{${columns}}(?=.)`, 'g'), `$&${mark}`),
  ),
  fc.tuple(width, fc.constantFrom(...BREAKS)).map(
    ([columns, mark]) =>
      (log) =>
        log.replace(new RegExp(`(.{${columns >> 1},${columns}}) `, 'g'), `$1${mark}`),
  ),
);

const BUSY = '[2026-01-01 00:00:00 TP0] Decode batch. #running-req: 8, gen throughput (token/s): 410.25\n'.repeat(70);
/** Long lines are the quickest way to a place in a log. */
const filler = (bytes) => `${'x'.repeat(8191)}\n`.repeat(bytes >> 13) + `${'x'.repeat(bytes & 8191)}\n`;

function* chunksOf(text, size) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function judged(before, log, chunkBytes) {
  const chunks = chunksOf(before + BUSY + log + BUSY, chunkBytes);
  const { verdict, findings } = await explainLogs([{ kind: 'stream', name: 'log', chunks }], { env: {}, here: false });
  const errors = findings.filter(({ severity }) => severity === 'error');
  return { verdict, errors: errors.map(({ cause, ranks, confidence }) => ({ cause, ranks, confidence })) };
}

test('an error gives the same result wherever it lies, however it is coloured or wrapped', async () => {
  const logs = fc.constantFrom(...LOG_CASES.filter(({ silent }) => !silent).map(({ log }) => `${log}\n`));
  const places = fc.oneof(
    fc.integer({ min: READ_IN_FULL - BUSY.length - 1000, max: READ_IN_FULL - BUSY.length }),
    fc.integer({ min: READ_IN_FULL, max: 5 * READ_IN_FULL }),
  );
  const chunkSizes = fc.integer({ min: 500, max: 1 << 20 });
  let failing = 0;
  await fc.assert(
    fc.asyncProperty(logs, disguises, fc.constantFrom(...ENVELOPES), places, chunkSizes, async (...drawn) => {
      const [log, disguise, envelope, place, chunkBytes] = drawn;
      const text = envelope(disguise(log));
      const atStart = await judged('', text, chunkBytes);
      expect(await judged(filler(place), text, chunkBytes), text).toEqual(atStart);
      if (atStart.verdict === 'failing') failing++;
    }),
    { seed: 9, numRuns: 200 },
  );
  expect(failing).toBeGreaterThan(100);
});

/** Past the part that is read in full. It gives a function that says which lines of more text are decoded. */
function startSplitter(keywords) {
  const decoded = new Set();
  const sink = { line: (_, number) => decoded.add(number), wantsMore: () => false };
  const splitter = new LineSplitter(keywords, sink);
  splitter.push(Buffer.from(filler(READ_IN_FULL)));
  return (text) => {
    decoded.clear();
    const before = splitter.lines;
    splitter.push(Buffer.from(text));
    return [...decoded].map((number) => number - before).filter((number) => number > 0);
  };
}

test('every keyword is found with a colour code or a wrap at each place in it', () => {
  const decodedOf = startSplitter(KEYWORDS);
  const marks = [...COLOURS, ...BREAKS];
  let turn = 0;
  for (const keyword of KEYWORDS) {
    for (let at = 0; at <= keyword.length; at++, turn++) {
      // A record's own field names are not a message's words.
      const envelope = keyword.includes('"') ? ENVELOPES[0] : ENVELOPES[turn % ENVELOPES.length];
      const line = `${'.'.repeat(1 + (turn % 7))}${keyword.slice(0, at)}${marks[turn % marks.length]}${keyword.slice(at)}\n`;
      expect(decodedOf(filler(700).repeat(3))).not.toContain(3);
      expect(decodedOf(envelope(line)), envelope(line)).toContain(1);
    }
  }
});

test('a keyword of any length is found at any offset, one letter to a line', () => {
  const word = fc.string({ unit: fc.constantFrom(...'abAB-'), minLength: 5, maxLength: 14 });
  fc.assert(
    fc.property(fc.array(word, { minLength: 1, maxLength: 5 }), fc.nat(7), (words, offset) => {
      const decodedOf = startSplitter(words.map((each) => ` ${each} `));
      expect(decodedOf(`${'z'.repeat(offset)}${[...words[0]].join('\n')}\n`)).toContain(1);
    }),
    { seed: 9, numRuns: 100 },
  );
});

test('colour alone makes no line worth decoding', () => {
  expect(startSplitter(KEYWORDS)(logOf(colouredLine, 200_000))).toEqual([]);
});
