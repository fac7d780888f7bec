// The terminal, both kinds of report and the window draw the same result, and must say the same of it.
import { renderToStaticMarkup } from 'react-dom/server';
import { describe, expect, test, vi } from 'vitest';
import { doctorText } from '../../../electron/cli/doctor/doctor';
import { exchangeText } from '../../../electron/cli/exchange/exchange';
import { blocksText, resultText } from '../../../electron/cli/print-result';
import { buildBlocks } from '../../../electron/present/builds';
import { renderReport } from '../../../electron/report/render';
import { ok, unread } from '../../../native-bridge/evidence/values';
import { FindingCard } from '../../../renderer/findings/finding-card';
import { Verdict } from '../../../renderer/findings/verdict';
import { BuildsTable } from '../../../renderer/views/doctor/builds';
import { HostChecks } from '../../../renderer/views/doctor/doctor-view';
import { PairMatrix } from '../../../renderer/views/doctor/pair-matrix';
import { RanksAtWork } from '../../../renderer/views/exchange/ranks-at-work';
import * as sample from '../../support/sample-runs';

// Colours are on although this is no terminal, and the window's stores are read without a page or an engine.
vi.mock('picocolors', async (original) => {
  const { createColors } = (await original()).default;
  return { default: { createColors: () => createColors(true) } };
});
vi.hoisted(() => vi.stubGlobal('window', { ipcscope: {} }));
vi.mock('react', async (original) => ({ ...(await original()), useSyncExternalStore: (_subscribe, get) => get() }));
vi.hoisted(() => vi.stubGlobal('sessionStorage', { getItem: () => null, setItem() {} }));
vi.mock('../../../renderer/findings/finding-actions', () => ({ FindingActions: () => null }));
vi.mock('../../../renderer/findings/checklist', () => ({
  ticks: { get: () => ({}) },
  verifications: { get: () => ({}) },
}));

const TERMINAL_TONES = { 31: 'error', 32: 'good', 33: 'warning', 36: 'info', 2: 'muted' };

/** A cell's sign comes just before its text. */
const SIGN = 'data-tone="(\\w+)"[^<>]*>(?:<(?:path|circle|line)[^<>]*></\\w+>)*</svg>(?:<[a-z][^<>]*>)+';

/** Each surface's text, and the tone in which it draws the first cell that matches `word`. Markdown has no tones. */
async function shown(word, terminal, report, window) {
  const [markdown, html] = await Promise.all(['md', 'html'].map((format) => renderReport(report, format)));
  const page = renderToStaticMarkup(window);
  const before = (text, mark) => new RegExp(`${mark}(?:${word})`, 'i').exec(text)?.[1];
  return {
    terminal: TERMINAL_TONES[before(terminal, '\\[(\\d+)m')],
    markdown: new RegExp(`(\\| |## )(${word})`, 'i').test(markdown),
    html: before(html, SIGN) ?? before(html, 'class="badge" data-tone="(\\w+)">'),
    window: before(page, SIGN),
  };
}

const everywhere = (tone) => ({ terminal: tone, markdown: true, html: tone, window: tone });

const failedCall = (call, code, phase = 'import') => ({ rank: 1, phase, kind: 'call', call, code, message: code });

test.each([
  ['refused', failedCall('pidfd_getfd', 'EMFILE'), 'refused', 'error'],
  [
    'refused',
    { ...failedCall('cuMemMap', 'CUDA_ERROR_UNKNOWN'), fdTableFull: { open: 9, limit: 9 } },
    'refused',
    'error',
  ],
  ['unexported', failedCall('dup', 'EMFILE', 'export'), 'no handle', 'error'],
  ['corrupt', undefined, 'corrupt', 'error'],
  ['hung', undefined, 'hung', 'error'],
  ['crashed', undefined, 'crashed', 'error'],
  ['unavailable', failedCall('cuMemCreate', 'CUDA_ERROR_NOT_PERMITTED', 'allocate'), 'unavailable', 'muted'],
  ['untested', undefined, 'untested', 'muted'],
])('pair %#, %s, has one word and tone', async (outcome, error, word, tone) => {
  const matrix = [sample.sampleCell({ outcome, error }), sample.sampleCell({ from: 1, to: 0, bytesPerSecond: 2e10 })];
  const doctor = sample.sampleDoctor({ matrix });
  const surfaces = [doctorText(doctor), sample.sampleReport({ doctor }), <PairMatrix result={doctor} />];
  expect(await shown(word, ...surfaces)).toEqual(everywhere(tone));
});

test('GPUs that were left out keep a transport from being verified', async () => {
  const matrix = [sample.sampleCell(), sample.sampleCell({ from: 1, to: 0 })];
  const doctor = sample.sampleDoctor({ matrix, skipped: [{ gpu: 2, reason: 'lost' }] });
  const surfaces = [doctorText(doctor), sample.sampleReport({ doctor }), <PairMatrix result={doctor} />];
  expect(await shown('partly verified', ...surfaces)).toEqual(everywhere('muted'));
  expect(surfaces[0]).toContain('2 of 6 proved, 4 skipped');
});

test.each([
  ['crashed', 'unknown', 'muted'],
  ['unknown', 'unknown', 'muted'],
  ['error', 'error', 'error'],
  ['warning', 'warning', 'warning'],
  ['info', 'info', 'info'],
  ['pass', 'ok', 'good'],
  ['not-applicable', 'not needed', 'muted'],
])('a host check in the state %s has one word and tone', async (state, word, tone) => {
  const checks = [{ id: 'yama', title: 'Yama', state, detail: 'What was read.', causes: [] }];
  const doctor = sample.sampleDoctor({ checks });
  const surfaces = [doctorText(doctor), sample.sampleReport({ doctor }), <HostChecks checks={checks} />];
  expect(await shown(word, ...surfaces)).toEqual(everywhere(tone));
});

test('a finding has one heading, and its fixes the same needs', async () => {
  const fixes = [{ title: 'Turn it off', cost: 'Slower.', root: true, restart: 'reboot' }];
  const finding = sample.sampleFinding({
    severity: 'warning',
    confidence: 'likely',
    ranks: [0, 3],
    atFault: [3],
    fixes,
  });
  const report = sample.sampleReport({ findings: [finding] });
  const texts = [
    resultText(report),
    await renderReport(report, 'md'),
    await renderReport(report, 'html'),
    renderToStaticMarkup(<FindingCard finding={finding} scope="test" leading />),
  ];
  const words = ['warning', 'likely', 'rank 3 at fault', 'reported by rank 0', 'needs root', 'needs a reboot'];
  for (const text of texts) expect(words.filter((word) => !text.toLowerCase().includes(word))).toEqual([]);
});

test('a control character in a job’s name is spelt out in every document', async () => {
  const report = sample.sampleReport({ findings: [sample.sampleFinding({ jobName: 'a\u202eb' })] });
  for (const text of [resultText(report), await renderReport(report, 'md'), await renderReport(report, 'html')]) {
    expect(text).toContain('a\\u202eb');
    expect(text).not.toContain('\u202e');
  }
});

const tested = (send) => ok({ send: { ...send, packets: [] }, receive: send });

test.each([
  ['modified', 'warning', { matchesRecord: ok(false) }],
  ['matches', 'good', {}],
  ['Works', 'good', {}, tested({ ok: true })],
  ['Fails: no fd', 'error', {}, tested({ ok: false, message: 'no fd' })],
])('a build that is "%s" has one word and tone', async (word, tone, fields, test?) => {
  const stock = sample.sampleEnvironment(0, 'f00d');
  const environments = [{ ...stock, build: ok({ ...stock.build.value, ...fields }), test }];
  const builds = sample.sampleBuilds(environments);
  const surfaces = [sample.sampleReport({ builds }), <BuildsTable environments={environments} />];
  expect(await shown(word, blocksText(buildBlocks(builds)), ...surfaces)).toEqual(everywhere(tone));
});

test('every surface says why a build could not be read', async () => {
  const environments = [{ label: 'python3', python: 'python3', build: unread('denied', 'not this user’s') }];
  const builds = sample.sampleBuilds(environments);
  const texts = [
    blocksText(buildBlocks(builds)),
    await renderReport(sample.sampleReport({ builds }), 'md'),
    renderToStaticMarkup(<BuildsTable environments={environments} />).replace(/<.*?>/g, ''),
  ];
  for (const text of texts) expect(text).toContain('not this user’s');
});

describe('an exchange', () => {
  const pair = (state) => [{ from: 0, to: 1, state, verified: 0 }];
  const failing = (pairs, fields) =>
    sample.sampleExchange({ findings: [sample.sampleFinding()], exchange: { outcome: 'failed', pairs }, ...fields });

  test.each([
    ['with no FABRIC', failing([], { unavailable: true }), 'unavailable', 'muted', ['2 unavailable']],
    ['with no P2P', failing(pair('failed'), { unavailable: true }), 'unavailable', 'muted', ['1 unavailable']],
    ['that failed', failing(pair('failed')), 'failing', 'error', ['1 failed', '1 not reached']],
  ])('%s has one headline, and one count of its pairs', async (_, result, word, tone, counts) => {
    const terminal = resultText(result, exchangeText(result));
    const report = sample.sampleReport({ exchanges: [result] });
    expect(await shown(word, terminal, report, <Verdict result={result} />)).toEqual(everywhere(tone));
    const texts = [terminal, await renderReport(report, 'md'), renderToStaticMarkup(<RanksAtWork {...result} />)];
    for (const text of texts) for (const count of counts) expect(text).toContain(count);
  });

  test.each([
    [0, /^(?![^]*runs? failed)/],
    [2, '0 of 2 runs failed. The other 3 did not run.'],
  ])('that was cancelled after %i of 5 runs claims no more than those', async (runs, words) => {
    const result = sample.sampleExchange({ request: { repeat: 5 }, repeats: { runs, failed: 0, pattern: 'none' } });
    expect(exchangeText(result)).toMatch(words);
    expect(await renderReport(sample.sampleReport({ exchanges: [result] }), 'md')).toMatch(words);
  });
});
