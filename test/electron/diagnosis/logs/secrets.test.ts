// A line may be cut in many places on its way to a finding. No cut may let a part of a secret through.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createLogAnalyzer } from '../../../../electron/diagnosis/logs/analyzer';
import { LONGEST_LINE } from '../../../../electron/diagnosis/logs/splitter';
import { followFile } from '../../../../electron/monitor/follow-file';
import { scratchFolder } from '../../../support/cli';
import { explainBytes, FORMS, LOG_CASES } from '../../../support/logs';
import { HARMLESS_LINES, SECRET_FORMS } from '../../../support/secrets';

const ERROR = 'OSError: [Errno 24] Too many open files';
const KEY = 'Zq9x7Wv2kZq9x7Wv2k';
const PLACES = [
  `--api-key ${KEY}`,
  `hf_${KEY}`,
  `https://bob:${KEY}@example.com/x`,
  `{"name":"A_TOKEN","value":"${KEY}"}`,
];
const partsOfKey = (length) => Array.from({ length: 9 }, (_, at) => KEY.slice(at, at + length));

/** With `flush` after each chunk, as a followed log is read when its writer pauses. */
function read(...chunks) {
  const analyzer = createLogAnalyzer();
  for (const chunk of chunks) {
    analyzer.push(chunk, 'log');
    analyzer.flush();
  }
  return analyzer.result();
}

function expectNoKey(result, shortestPart = 3) {
  const text = JSON.stringify(result);
  expect(partsOfKey(shortestPart).flatMap((part) => text.match(`.{0,40}${part}.{0,20}`) ?? [])).toEqual([]);
  expect(result.verdict).not.toBe('healthy');
}

const everyCut = (check) => PLACES.forEach((place) => [...place].forEach((_, at) => check(place, at)));

test('a quoted line has no secret, and the rest of it is as it was', () => {
  const lines = [...SECRET_FORMS, ...HARMLESS_LINES.map((text) => ({ text, clean: text }))];
  for (const { text, clean } of lines.filter(({ text }) => !text.includes('\n'))) {
    expect(read(`${ERROR} in ${text}\n`).events[0].text).toBe(`${ERROR} in ${clean}`.replace(/ +/g, ' '));
  }
});

test.each(Object.keys(FORMS))('a secret goes from a log in the form: %s', async (form) => {
  for (const place of PLACES) expectNoKey(await explainBytes(FORMS[form](`${ERROR} with ${place} in use\n`)), 6);
});

test('the end of a quote may fall anywhere in a secret', () => {
  for (const cut of [160, 600]) {
    everyCut((place, at) => expectNoKey(read(`${'RuntimeError: odd'.padEnd(cut - at - 1, '-')} ${place} x\n`)));
  }
});

test('so may the start of the part that is quoted from a long line', () => {
  everyCut((place, at) => expectNoKey(read(`${'-'.repeat(2000)} ${place} ${'-'.repeat(235 + at)} ${ERROR}\n`)));
});

test('so may either end of a piece of an overlong line', () => {
  const at = (length, place) => `${'-'.repeat(length - 1)} ${place}`;
  for (const place of PLACES) {
    for (const cut of [place.indexOf(KEY), place.indexOf(KEY) + 8, place.indexOf(KEY) + KEY.length]) {
      expectNoKey(read(`${at(LONGEST_LINE - 1024 - cut, place)} odd CUDA error ${'-'.repeat(1050)}\n`));
      expectNoKey(read(`${at(LONGEST_LINE - cut - ERROR.length - 1, ERROR)} ${place} ${'-'.repeat(2000)}\n`));
    }
  }
});

test('so may the start of the end of a large log', () => {
  const rest = `${KEY} odd fault in p2p `.padEnd(64 * 1024 - 1, '-');
  expect(JSON.stringify(read(`${'-\n'.repeat(200_000)}--api-key ${rest}\n`))).not.toContain(KEY);
});

test('so may the place where the monitor starts to read a file', async () => {
  const path = join(scratchFolder(), 'log');
  const rest = `${KEY} ${ERROR}\n`;
  writeFileSync(path, `earlier\n--api-key ${rest}`);
  const chunks = [];
  const follower = followFile(path, { tailBytes: rest.length, onChunk: (chunk) => chunks.push(chunk), onRestart() {} });
  await follower.poll().finally(follower.stop);
  expectNoKey(read(...chunks));
});

test('so may a pause of the writer', () => {
  everyCut((place, at) => expectNoKey(read(`${ERROR} in ${place.slice(0, at)}`, `${place.slice(at)} ${ERROR}\n`), 6));
});

test('so may a wrap', () => {
  everyCut((place, at) => expectNoKey(read(`${ERROR} in ${place.slice(0, at)}\n${place.slice(at)} ${ERROR}\n`), 6));
});

test('a JSON logger’s field is known by its name', () => {
  expectNoKey(read(`${JSON.stringify({ password: `two ${KEY}`, message: 'too many open files in cuMemExport' })}\n`));
});

test('a secret on the line before changes no diagnosis', () => {
  const diagnosis = (log) => {
    const { verdict, outcome, findings } = read(log);
    return [verdict, outcome, findings.map(({ cause, confidence, ranks }) => [cause, confidence, ranks])];
  };
  for (const [index, { log }] of LOG_CASES.entries()) {
    const start = ["password='", 'token:', 'api_key=abc', '--api-key', 'https://bob:'][index % 5];
    expect(diagnosis(`${start}\n${log}\n`)).toEqual(diagnosis(`x\n${log}\n`));
  }
});
