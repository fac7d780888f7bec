// What real processes cannot show on one kernel: exits whose status or order was not seen.
import { expect, test } from 'vitest';
import { createLogAnalyzer } from '../../../../electron/diagnosis/logs/analyzer';
import { jobExitsOf, firstDeath } from '../../../../electron/diagnosis/rules/live/first-death';
import { AT, sampleJob, sampleRank } from '../../../support/sample-runs';

function readExitReason(log, job) {
  const analyzer = createLogAnalyzer();
  analyzer.push(log, 'log');
  return analyzer.exitReason(job);
}

const exitOf = (how) => (how === '?' ? undefined : typeof how === 'number' ? { code: how } : { signal: how });
const OUTLIVED = { outlived: true, peerGotNoSigterm: true };

/** Rank 0 exits first, and the launcher last. */
function blamed(hows, ofLauncher, seen = {}, framework = 'torchrun') {
  const ranks = hows.map((how, rank) => sampleRank(rank, { exitedAt: AT, exit: exitOf(how) }));
  const job = sampleJob({ framework, ranks });
  const exits = new Map(ranks.map(({ pid }, order) => [pid, { order, ...(order === 0 && seen) }]));
  exits.set(job.launcher.pid, { order: ranks.length, exit: exitOf(ofLauncher) });
  const death = firstDeath(jobExitsOf(job, exits));
  return death.rank?.rank ?? death;
}

test.each([
  [['?', 'SIGTERM'], 1, OUTLIVED, 0],
  [['?', 'SIGTERM'], 1, {}, 'unclear'],
  [['?', 'SIGINT'], 1, OUTLIVED, 'none'],
  [['?', '?'], 1, OUTLIVED, 'unclear'],
  [['?', '?'], 0, OUTLIVED, 'none'],
  [['?', '?'], '?', OUTLIVED, 'unclear'],
  [[1, 1], 1, OUTLIVED, 'unclear'],
  [[1, 'SIGINT'], 1, OUTLIVED, 'none'],
  [[0, 1], 1, {}, 1],
  [['SIGTERM', 'SIGABRT'], 1, {}, 'none'],
  [['SIGABRT', 'SIGTERM'], 'SIGTERM', {}, 'unclear'],
  [['SIGTERM', 0], 1, { outlived: true }, 'none'],
  [['SIGKILL', 'SIGKILL'], 1, {}, 'unclear'],
  [['SIGKILL'], 0, {}, 'unclear'],
  [['SIGSEGV'], 0, {}, 0],
])('ranks that end by %j, under a launcher that ends by %j, with %j: %j', (hows, launcher, seen, expected) => {
  expect(blamed(hows, launcher, seen)).toBe(expected);
});

test('what Ctrl-C does to sglang blames no rank', () => {
  expect(blamed([1, 'SIGKILL'], 0, OUTLIVED, 'sglang')).toBe('unclear');
});

test('without pidfds, only an earlier sample puts a rank first', () => {
  const deathAt = (peerExitedAt) => {
    const ranks = [
      sampleRank(0, { exitedAt: peerExitedAt, exit: { code: 1 } }),
      sampleRank(1, { exitedAt: AT, exit: { signal: 'SIGKILL' } }),
    ];
    return firstDeath(jobExitsOf(sampleJob({ ranks }), new Map()));
  };
  expect(deathAt(AT + 1000)).toMatchObject({ rank: { rank: 1 } });
  expect(deathAt(AT)).toBe('unclear');
});

test.each([
  ['E0105 10:00:00.1 4000 api.py:874] failed (exitcode: -9) local_rank: 0 (pid: 4101) of binary: python', 1],
  ['ERROR 01-05 10:00:00 [multiproc_executor.py:146] Worker proc VllmWorker-1 died unexpectedly, shutting down', 1],
  ['mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 9 (Killed).', 1],
  ['[2026-01-05 10:00:00 DP0 TP1] Scheduler hit an exception: Traceback (most recent call last):\nKeyError: 7', 1],
  ['[2026-01-05 10:00:00] Scheduler hit an exception: Traceback (most recent call last):\nKeyError: 7', undefined],
  ['W0105 10:00:00.1 4000 api.py:723] Received 15 death signal, shutting down workers', 'stopped'],
  ['[rank0]: KeyboardInterrupt', 'stopped'],
])('the last words %j', (line, expected) => {
  const said = readExitReason(`step 1\n${line}\nbye\n`, sampleJob());
  expect(said.stopped ? 'stopped' : said.rank?.rank).toBe(expected);
  expect(line).toContain(said.line);
});

test('a source line that handles KeyboardInterrupt is no stop', () => {
  expect(readExitReason('    except KeyboardInterrupt:\n', sampleJob())).toBeUndefined();
});
