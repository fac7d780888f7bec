import { expect, test } from 'vitest';
import { coverageOf } from '../../../electron/present/cells';

test.each([
  [['verified', 'verified'], 'verified'],
  [['verified', 'unavailable'], 'partial'],
  [['verified'], 'partial'],
  [['verified', 'failed'], 'failed'],
  [['unavailable'], 'unavailable'],
  [[], 'untested'],
])('of two tests, %j are %s', (states, state) => {
  expect(coverageOf(states, 2)).toBe(state);
});
