import { describe, expect, test } from 'vitest';
import { noticeOf, subjectWords } from '../../../electron/present/findings';
import { headlineOf } from '../../../electron/present/headline';
import { resultText } from '../../../electron/cli/print-result';
import { openHistory } from '../../../electron/history/history';
import { assembleReport } from '../../../electron/report/collect/assemble';
import { compareReports } from '../../../electron/report/compare';
import { renderReport } from '../../../electron/report/render';
import { scratchFolder } from '../../support/cli';
import { sampleDoctor, sampleFinding, sampleLog, sampleReport, sampleStatus } from '../../support/sample-runs';

const note = (cause) => sampleFinding({ cause, severity: 'info', summary: 'The GPU ran out of memory.' });
const log = (fields) => sampleLog([], { verdict: 'healthy', summary: 'No IPC fault in 9 lines.', ...fields });
const event = (role) => ({ source: 'job.log', line: 1, text: 'a line', count: 1, ranks: [], role });
const CRASH = log({ outcome: 'crashed', findings: [note('not-ipc')], summary: 'The GPU ran out of memory.' });

const reportOf = (...chosen) =>
  assembleReport({ status: sampleStatus(), trends: { series: [], marks: [] }, chosen, recent: [], unread: [] });

test.each([
  [{ outcome: 'crashed' }, 'not-ipc'],
  [{ outcome: 'stalled' }, 'not-ipc'],
  [{ findings: [note('not-ipc')] }, 'not-ipc'],
  [{ findings: [note('driver-missing')] }, 'not-ipc'],
  [{ findings: [note('no-gpu')], outcome: 'unknown' }, 'not-ipc'],
  [{ findings: [note('gpu-xid')], kind: 'run' }, 'not-ipc'],
  [{ events: [event('unrelated')] }, 'not-ipc'],
  [{ outcome: 'unknown' }, 'no-error-seen'],
  [{ outcome: 'finished', findings: [note('harmless-fallback')], events: [event('harmless')] }, 'healthy'],
  [{ outcome: 'running' }, 'healthy'],
  [{ outcome: 'stopped' }, 'healthy'],
  [{}, 'healthy'],
  [{ outcome: 'crashed', verdict: 'failing' }, 'failing'],
  [{ outcome: 'stalled', verdict: 'unknown' }, 'unknown'],
])('case %#: a log is headed by the right word', (fields, headline) => {
  expect(headlineOf(log(fields))).toBe(headline);
});

describe('a crash that is not about IPC is never shown as healthy', () => {
  test('in the terminal', () => {
    expect(resultText(CRASH)).toMatch(/^NOT IPC The GPU ran out of memory\.\nThe job crashed\.\n/);
    expect(resultText(log({ outcome: 'unknown' }))).toMatch(/^NO ERROR SEEN /);
  });

  test('in history', async () => {
    const history = openHistory({ XDG_STATE_HOME: scratchFolder() });
    await history.keep(CRASH);
    expect((await history.list()).runs).toMatchObject([
      { verdict: 'healthy', headline: 'not-ipc', outcome: 'crashed' },
    ]);
  });

  test('in a report, though a healthy test is newer', async () => {
    const report = reportOf(sampleDoctor(), CRASH);
    expect(report.verdict).toBe('healthy');
    const [markdown, html] = [await renderReport(report, 'md'), await renderReport(report, 'html')];
    expect(markdown).toContain('**NOT IPC.** The GPU ran out of memory. The job crashed.');
    expect(markdown).not.toContain('HEALTHY');
    expect(html).toContain('<p class="verdict"><span class="badge" data-tone="muted">not IPC</span>');
  });

  test('in a comparison', () => {
    const { summary, differences } = compareReports(reportOf(CRASH), reportOf(log({ outcome: 'finished' })));
    expect(summary).toContain('The first is “Not IPC” and the second healthy');
    expect(differences).toContainEqual({ section: 'Verdict', what: 'verdict', a: 'not IPC', b: 'healthy' });
  });
});

test('a report that is headed by a log with no end claims no more than the log', () => {
  expect(headlineOf(reportOf(log({ outcome: 'unknown' })))).toBe('no-error-seen');
});

test.each([
  [{ ranks: [0, 2, 1], atFault: [1] }, ['rank 1 at fault', 'reported by ranks 0 and 2']],
  [{ ranks: [1], atFault: [1], jobName: 'vLLM 2' }, ['rank 1 of vLLM 2 at fault']],
  [{ ranks: [10, 2], atFault: [10, 2] }, ['ranks 2 and 10 at fault']],
  [{ ranks: [0], atFault: [] }, ['reported by rank 0']],
  [{ ranks: [0, 1] }, ['involves ranks 0 and 1']],
  [{ ranks: [], atFault: [], jobName: 'sglang' }, ['job sglang']],
  [{ ranks: [], atFault: [] }, []],
])('a finding with %j is headed by %j', (fields, words) => {
  expect(subjectWords(fields)).toEqual(words);
});

test('the terminal, a notification and a report head a finding with the rank at fault and its job', async () => {
  const finding = sampleFinding({ ranks: [0, 3], atFault: [3], jobName: 'sglang 2' });
  const report = sampleReport({ findings: [finding] });
  const texts = [
    resultText(report),
    noticeOf(finding),
    await renderReport(report, 'md'),
    await renderReport(report, 'html'),
  ];
  for (const text of texts) expect(text).toMatch(/rank 3 of sglang 2 at fault.{2,3}reported by rank 0/i);
});
