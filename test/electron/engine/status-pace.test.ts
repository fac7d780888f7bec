import { expect, test } from 'vitest';
import { paceStatuses } from '../../../electron/engine/status-pace';
import { AT, sampleFinding, sampleGpu, sampleJob, sampleRank, sampleStatus } from '../../support/sample-runs';

const withRank = (fields) => ({ jobs: [sampleJob({ ranks: [sampleRank(0, fields)] })] });
const calm = { ...withRank({}), gpus: [sampleGpu(0)], findings: [], proofs: [] };

test('figures alone are sent every five seconds', () => {
  const isDue = paceStatuses();
  const sent = Array.from({ length: 12 }, (_, second) => second).filter((second) =>
    isDue(sampleStatus({ ...calm, ...withRank({ fds: { open: second, softLimit: 512 } }), at: AT + second * 1000 })),
  );
  expect(sent).toEqual([0, 5, 10]);
});

test.for([
  ['a finding', { findings: [sampleFinding()] }],
  ['a rank’s exit', withRank({ exitedAt: AT })],
  ['a job’s end', { jobs: [] }],
  ['a hung driver', { driver: { state: 'hung' } }],
  ['a proof', { proofs: [{ from: 0, to: 0, transport: 'posix-fd', state: 'verified', at: AT }] }],
  ['a clock set back', { at: AT - 3_600_000 }],
])('%s is sent at once', ([, news]) => {
  const isDue = paceStatuses();
  isDue(sampleStatus(calm));
  expect(isDue(sampleStatus({ ...calm, at: AT + 1000, ...news }))).toBe(true);
});
