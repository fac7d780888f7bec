import fc from 'fast-check';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { CAUSE_IDS } from '../../../electron/api/cause-ids';
import { MAX_MARKDOWN, renderMarkdown } from '../../../electron/report/markdown/markdown';
import { MARKUP, plantedReport } from '../../support/planted-report';
import * as sample from '../../support/sample-runs';

/** What a GFM parser makes of a report: its markup in order, and the text that GitHub would search for mentions. */
function parsed(text) {
  const markup = [];
  let prose = '';
  marked.walkTokens(marked.lexer(renderMarkdown(plantedReport(text))), (token) => {
    if (token.type === 'text' && !token.tokens) prose += ` ${token.text}`;
    if (!['text', 'codespan', 'space'].includes(token.type)) markup.push(token.type);
  });
  return { markup, prose };
}

const harmless = parsed('word').markup;

function expectInert(text) {
  const { markup, prose } = parsed(text);
  expect(markup).toEqual(harmless);
  expect(prose).not.toMatch(/[@#$<]|GH-\d|:[a-z]+:/);
}

test('planted markup stays text', () => {
  expectInert(MARKUP);
  expect(renderMarkdown(plantedReport(MARKUP))).not.toContain('\x1b');
});

test('so does any mixture of it', () => {
  const pieces = [...'`\\|*_~[]()<>&!#-+=:. \n\r\t', '```', '1.', '---', 'a', '@a', 'http://a.b', 'a@b.co', '    '];
  const texts = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 12 }).filter((text) => text.trim() !== '');
  fc.assert(fc.property(texts, expectInert), { seed: 5, numRuns: 400 });
});

test('a report that fits is not cut', () => {
  expect(renderMarkdown(plantedReport('word'))).not.toMatch(/\bcut\b/i);
});

test('a huge log is cut, says so, and costs the findings nothing', () => {
  const lines = Array.from({ length: 5000 }, (_, n) => `${n} ${'x'.repeat(300)}`);
  const markdown = renderMarkdown(
    sample.sampleReport({ findings: [sample.sampleFinding()], logs: [sample.sampleLog(lines)] }),
  );
  expect(markdown.length).toBeLessThanOrEqual(MAX_MARKDOWN);
  expect(markdown).toContain('> Cut to fit an issue: Log excerpts. ');
  expect(markdown).toMatch(/_\d+ more lines cut\._/);
  expect(markdown).toContain('ulimit -n 65535');
});

test.each(['x', '`', '𝒳', '\x01', '@ ', '\n.'])('endless %j in every field still fits, with every cause id', (unit) => {
  const report = plantedReport(unit.repeat(20_000));
  report.findings = CAUSE_IDS.map((cause) => ({ ...report.findings[0], cause }));
  const markdown = renderMarkdown(report);
  expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(MAX_MARKDOWN);
  expect(markdown).toContain('Cut to fit an issue');
  expect(CAUSE_IDS.filter((cause) => !markdown.includes(`\`${cause}\``))).toEqual([]);
});

const skewOf = (fields) =>
  /## Version-skew bug report.*?(?=\n## )/s.exec(renderMarkdown(sample.sampleReport(fields)))?.[0];

const failedWith = (cause, pattern) =>
  sample.sampleExchange({
    findings: [sample.sampleFinding({ cause })],
    request: { ranks: 2, repeat: 3, like: 4100 },
    repeats: { runs: 3, failed: pattern === 'lasting' ? 3 : 1, pattern },
  });

test('a lasting protocol error is a version-skew bug report, with each build and the command', () => {
  const builds = sample.sampleBuilds([
    sample.sampleEnvironment(0, 'aaaa'),
    sample.sampleEnvironment(1, 'bbbb', '0.6.0'),
  ]);
  const skew = skewOf({ builds, exchanges: [failedWith('sender-batches-fds', 'lasting')] });
  expect(skew).toContain('It failed in 3 of 3 runs.');
  expect(skew).toMatch(/rank 0 \| 0.5.9 \| `aaaa`.*\n\| rank 1 \| 0.6.0 \| `bbbb`/);
  expect(skew).toContain('ipcscope exchange --repeat 3 --ranks 2 --like 4100\n');
});

test('a passing one is not, and nor is a full fd table', () => {
  expect(skewOf({ exchanges: [failedWith('sender-batches-fds', 'passing')] })).toBeUndefined();
  expect(skewOf({ exchanges: [failedWith('fd-limit', 'lasting')] })).toBeUndefined();
});
