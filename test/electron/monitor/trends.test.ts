import { describe, expect, test } from 'vitest';
import { growthTowards } from '../../../electron/diagnosis/rules/live/growth';
import { TrendStore } from '../../../electron/monitor/trends';

const NO_GPUS = { driver: { state: 'absent' }, gpus: [] };

/** The points that the store keeps of a count sampled once a second. */
function recorded(seconds, countAt) {
  const store = new TrendStore();
  for (let second = 0; second <= seconds; second++) {
    const ranks = [{ rank: 0, pid: 1, fds: { open: Math.floor(countAt(second)), softLimit: 1024 } }];
    store.record(second * 1000, NO_GPUS, [{ id: 'job', ranks }]);
  }
  return store;
}
const pointsOf = (...args) => recorded(...args).read().series[0].points;

test('trends keep every recent sample and a thinner hour, however long they run', () => {
  const points = pointsOf(3 * 3600, (second) => second);
  expect(points.length).toBeLessThanOrEqual(120 + 240);
  expect(points.slice(-120).map(([, count]) => count)).toEqual(Array.from({ length: 120 }, (_, at) => 10681 + at));
  expect(points[0][0]).toBeGreaterThanOrEqual(2 * 3600_000);
  expect(points[0][0]).toBeLessThan(2 * 3600_000 + 15_000);
});

test('a series goes when its rank is no longer on show', () => {
  const store = recorded(3, () => 5);
  store.record(4000, NO_GPUS, []);
  expect(store.read().series).toEqual([]);
});

describe('growth towards a limit', () => {
  test.each([
    ['a fast leak, after 4 s', 4, (s) => 24 + 50 * s, 1024, 16],
    ['a leak of 2 a second, after 10 s', 10, (s) => 24 + 2 * s, 1024, 490],
    ['a leak of 4 a minute, after 10 min', 600, (s) => 24 + s / 15, 1024, 14_400],
    ['a leak under a sawtooth', 80, (s) => 24 + s + (s % 5) * 30, 1024, 920],
  ])('%s is found, with the time left', (_name, seconds, countAt, limit, secondsLeft) => {
    expect(growthTowards(limit, pointsOf(seconds, countAt)).leftMs / 1000 / secondsLeft).toBeCloseTo(1, 1);
  });

  test.each([
    ['a steady count', () => 300, 1024],
    ['one step', (s) => (s < 30 ? 20 : 600), 1024],
    ['a sawtooth', (s) => 100 + (s % 3) * 200, 1024],
    ['a start-up far below the limit', (s) => Math.min(20 * s, 800), 65535],
  ])('%s is never a leak', (_name, countAt, limit) => {
    for (let seconds = 0; seconds < 130; seconds++)
      expect(growthTowards(limit, pointsOf(seconds, countAt))).toBeUndefined();
  });
});
