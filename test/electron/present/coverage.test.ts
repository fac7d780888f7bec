import { expect, test } from 'vitest';
import { coverageOf } from '../../../electron/present/topology/coverage';
import { gpusText } from '../../../electron/cli/status/gpus';
import { handleTypesPart } from '../../../electron/report/document/gpus';
import { AT, sampleGpu, sampleReport, sampleStatus } from '../../support/sample-runs';

test.each([
  [['verified', 'verified'], 'verified'],
  [['verified', 'unavailable'], 'verified'],
  [['verified'], 'partial'],
  [['verified', 'failed'], 'failed'],
  [['unavailable'], 'unavailable'],
  [[], 'untested'],
])('of two tests, %j are %s', (states, state) => {
  expect(coverageOf(states, 2).state).toBe(state);
});

test('the terminal and the report say when only some peers were tested', () => {
  const proofs = [{ from: 0, to: 1, transport: 'posix-fd', state: 'verified', at: AT }];
  const status = sampleStatus({ gpus: [0, 1, 2].map((index) => sampleGpu(index)), proofs });
  expect(gpusText(status)).toContain('POSIX fd proved with only 1 of 2 peers');
  const part = JSON.stringify(handleTypesPart(sampleReport({ status })));
  expect(part).toContain('proved with only 1 of 2 peers');
  expect(part).not.toContain('"good"');
});
