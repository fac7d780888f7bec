import { describe, expect, test } from 'vitest';
import { ExplainResult } from '../../../../electron/api/logs';
import { ENTRIES } from '../../../../electron/diagnosis/logs/catalogue';
import { STALLS } from '../../../../electron/diagnosis/logs/tail';
import { openSource } from '../../../../electron/diagnosis/logs/source';
import { FAULTS, HANGS, NOT_IPC } from '../../../fixtures/logs/reworded';
import { explainBytes, FORMS, LOG_CASES, PADDING, PLAIN_FORMS, reportsIn } from '../../../support/logs';

/** These have the same text as the cause that comes first, and only the machine can tell them apart. */
const AMBIGUOUS = ['mig-no-p2p'];

async function expectCause(bytes, { cause, silent = false, log }, ambiguous = AMBIGUOUS) {
  const { verdict, findings, summary } = ExplainResult.parse(await explainBytes(bytes));
  const alarms = silent ? findings.slice(0, 1) : findings.filter(({ severity }) => severity !== 'info');
  if (cause === 'none')
    return expect
      .soft({ verdict, alarms: alarms.map((each) => each.cause) }, log)
      .toEqual({ verdict: 'healthy', alarms: [] });
  const named = alarms.map((each) =>
    each.alternatives.includes(cause) && (silent || ambiguous.includes(cause)) ? cause : each.cause,
  );
  expect.soft({ verdict, named }, log).toEqual({ verdict: silent ? 'unknown' : 'failing', named: [cause] });
  if (!silent) return;
  expect
    .soft(alarms[0], log)
    .toMatchObject({ confidence: 'possible', nextTest: expect.stringContaining('ipcscope doctor') });
  expect.soft(summary).toContain('ipcscope doctor');
  expect.soft(findings.map(({ severity }) => severity)).not.toContain('error');
}

describe('every case gives its cause and no other', () => {
  test.each(Object.entries(FORMS))('%s', async (_, form) => {
    for (const each of LOG_CASES) await expectCause(form(each.log), each);
  });

  test.each(Object.entries(PLAIN_FORMS))('%s, deep in a large log', async (_, form) => {
    for (const each of LOG_CASES)
      await expectCause(Buffer.concat([PADDING, form(each.log)].map((part) => Buffer.from(part))), each);
  });

  test.each(Object.keys(FORMS))('and its rank: %s', async (form) => {
    const log = '[2026-03-10 07:15:21 TP3] RuntimeError: expected one fd, got header=1, ancillary=0';
    expect((await explainBytes(FORMS[form](log))).findings).toMatchObject([{ cause: 'fd-limit', ranks: [3] }]);
  });

  test('with other ranks writing between its lines', async () => {
    for (const each of LOG_CASES.filter(({ silent }) => !silent)) {
      await expectCause(each.log.replaceAll('\n', '\n[2026-01-01 00:00:00 TP5] Load weight end.\n'), each);
    }
  });
});

describe('reports in other words', () => {
  test.each(Object.entries(FAULTS))('%s', async (cause, logs) => {
    for (const log of logs) await expectCause(log, { cause, log }, []);
  });

  test.each(Object.entries(HANGS))('a hang that may be %s', async (cause, logs) => {
    for (const log of logs) await expectCause(log, { cause, log, silent: true });
  });

  test('healthy logs and other faults raise no alarm', async () => {
    for (const log of NOT_IPC) await expectCause(log, { cause: 'none', log });
  });
});

describe.each([
  ['faults.txt', false],
  ['hangs.txt', true],
  ['harmless.txt', false],
])('the reports of %s', (file, silent) => {
  test.each(['as it is', 'colour', 'Docker JSON', 'Compose', 'syslog', 'Ray'])('%s', async (form) => {
    for (const each of reportsIn(file)) await expectCause(FORMS[form](each.log), { ...each, silent }, []);
  });

  test('deep in a large log', async () => {
    for (const each of reportsIn(file)) await expectCause(PADDING + each.log, { ...each, silent }, []);
  });
});

describe('an error that nothing recognises is quoted, with a test to run next', () => {
  const forms = { ...FORMS, 'deep in a large log': (log) => PADDING + log };
  test.each(['as it is', 'colour', 'Docker JSON', 'Compose', 'syslog', 'deep in a large log'])('%s', async (form) => {
    for (const { log } of reportsIn('unknown.txt')) {
      const { verdict, summary } = await explainBytes(forms[form](log));
      expect.soft(verdict, log).toBe('unknown');
      expect.soft(summary, log).toMatch(/`ipcscope |`sudo dmesg/);
      const quoted = /“(.*?)…?”/.exec(summary)?.[1];
      if (!summary.includes('likeliest')) expect.soft(log.replace(/ +/g, ' '), summary).toContain(quoted);
    }
  });
});

describe('every signature’s example', () => {
  test.each([
    ['alone', ''],
    ['deep in a large log', PADDING],
  ])('matches that signature %s', (_, before) => {
    for (const entry of ENTRIES) {
      let last;
      const source = openSource((_line, matches) => (last = matches[0]?.entry));
      source.splitter.push(Buffer.from(`${before}${entry.signature.example}\n`));
      expect.soft(last?.signature.example).toBe(entry.signature.example);
    }
  });

  test('of a hang leads with that hang’s cause', async () => {
    for (const { cause, signature } of STALLS)
      expect((await explainBytes(signature.example)).findings[0].cause).toBe(cause);
  });
});
