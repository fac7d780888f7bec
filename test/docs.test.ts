import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { GENERATED_DOCS } from '../scripts/generated-docs';

const PAGES = ['README.md', ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : []))];

const anchorsOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(Object.entries(GENERATED_DOCS))('%s is what `npm run docs` writes', (path, make) => {
  expect(readFileSync(path, 'utf8')).toBe(make());
});

test('every file that a page names by its path exists', () => {
  const paths = PAGES.filter((page) => !(page in GENERATED_DOCS)).flatMap(
    (page) =>
      readFileSync(page, 'utf8').match(/(?<=`)(electron|native-bridge|renderer|test|docs)\/[\w./-]+(?=`)/g) ?? [],
  );
  expect(paths).toContain('electron/api/cause-ids.ts');
  expect(paths.filter((path) => !existsSync(path) && !path.endsWith('/ID.ts'))).toEqual([]);
});

test('every link between the pages leads somewhere', () => {
  const links = PAGES.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, file, anchor]) => ({
      page,
      target: file ? join(dirname(page), file) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(PAGES.length);
  const works = ({ target, anchor }) => existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
  expect(links.filter((link) => !works(link))).toEqual([]);
});
