import { expect, test } from 'vitest';
import { compareReports } from '../../../electron/report/compare';
import { forSharing } from '../../../electron/report/redaction/redact';
import { ok } from '../../../native-bridge/evidence/values';
import * as sample from '../../support/sample-runs';

const check = (state, detail) => ({ id: 'shm', title: '/dev/shm', state, detail, causes: [] });

function host({ pid = 4100, softLimit = 1024, environment = {}, shm = check('pass', '9 GiB free'), ...fields } = {}) {
  const fds = { open: pid % 100, softLimit, hardLimit: 65535 };
  const ranks = [0, 1].map((n) => sample.sampleRank(n, { pid: pid + n, fds, environment: ok(environment) }));
  const build = { ...sample.sampleEnvironment(0, 'aaaa'), label: `rank 0 (pid ${pid})`, job: `job ${pid}` };
  return sample.sampleReport({
    status: sample.sampleStatus({ jobs: [sample.sampleJob({ id: `job ${pid}`, ranks })] }),
    doctor: sample.sampleDoctor({ checks: [shm] }),
    builds: sample.sampleBuilds([build]),
    ...fields,
  });
}

test('time, pids, figures of the moment and redaction are no difference', () => {
  const later = host({ pid: 7777, at: sample.AT + 9000, shm: check('pass', '8 GiB free') });
  expect(compareReports(host(), forSharing(later, { redact: true }))).toEqual({
    summary: 'The two reports agree: both are healthy.',
    differences: [],
  });
});

test('before and after a fix', () => {
  const before = host({ findings: [sample.sampleFinding()], shm: check('error', '64 MiB') });
  const { summary, differences } = compareReports(before, host({ softLimit: 65535, environment: { TMPDIR: '/t' } }));
  expect(summary).toBe('The first is failing and the second healthy, with 5 differences. Only the first has fd-limit.');
  expect(differences.map(Object.values)).toEqual([
    ['Verdict', 'verdict', 'failing', 'healthy'],
    ['Findings', 'fd-limit', 'error, confirmed, rank 1', null],
    ['Host checks', '/dev/shm', 'error: 64 MiB', 'pass: 9 GiB free'],
    ['Jobs', 'sglang open-file limit', '1024, hard 65535', '65535, hard 65535'],
    ['Jobs', 'sglang TMPDIR', null, '/t'],
  ]);
});

test('a good host and a bad one', () => {
  const narrow = sample.sampleGpu(1, { pcie: ok({ generation: 1, maxGeneration: 5, width: 4, maxWidth: 16 }) });
  const bad = sample.sampleReport({
    host: { name: 'b', versions: { ipcscope: '0.2.0' } },
    status: sample.sampleStatus({ gpus: [sample.sampleGpu(0), narrow] }),
    doctor: sample.sampleDoctor({ matrix: [sample.sampleCell({ outcome: 'corrupt' })] }),
  });
  expect(
    compareReports(sample.sampleReport({ doctor: sample.sampleDoctor() }), bad).differences.map(Object.values),
  ).toEqual([
    ['Versions', 'ipcscope', '0.1.0', '0.2.0'],
    ['GPUs', 'GPU 1: PCIe', 'generation 5, ×16', 'generation 5, ×4'],
    ['Pairs', 'POSIX fd test 0→1: outcome', 'verified', 'corrupt'],
  ]);
});

test('what many GPUs share is told once, and a GPU that one host lacks only by its model', () => {
  const withGpus = (count, fields) =>
    sample.sampleReport({
      status: sample.sampleStatus({ gpus: Array.from({ length: count }, (_, n) => sample.sampleGpu(n, fields)) }),
    });
  expect(compareReports(withGpus(2, {}), withGpus(4, { mig: ok(true) })).differences.map(Object.values)).toEqual([
    ['GPUs', 'GPUs 0 and 1: MIG', 'off', 'on'],
    ['GPUs', 'GPUs 2 and 3: model', null, 'NVIDIA H100 PCIe'],
  ]);
});
