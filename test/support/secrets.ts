import { readFileSync } from 'node:fs';

/** In these files `⏎` is a line break, and `{36}` is that many characters of a key, so that no scanner sees a leak. */
const linesOf = (file) =>
  readFileSync(new URL(`../fixtures/secrets/${file}`, import.meta.url), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => line.replaceAll('⏎', '\n').replace(/\{(\d\d)\}/g, (_, length) => 'aB3x'.repeat(length / 4)));

/** Each secret is made up, and stands between « and ». */
export const SECRET_FORMS = linesOf('secrets.txt').map((line) => ({
  text: line.replace(/[«»]/g, ''),
  clean: line.replace(/«.*?»/g, 'REDACTED'),
}));

export const HARMLESS_LINES = linesOf('harmless.txt');
