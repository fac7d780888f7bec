import { expect, test } from 'vitest';
import { isRestartOf } from '../../../electron/diagnosis/restarts';
import { runningJobOf } from '../../../electron/diagnosis/verify/seen';
import { AT, sampleFinding, sampleJob, sampleRank, sampleStatus } from '../../support/sample-runs';

const SGLANG = 'python -m sglang.launch_server --model a';

function jobOf(line, fields) {
  const framework = line.includes('sglang') ? 'sglang' : 'torchrun';
  return sampleJob({ framework, command: line.split(' '), ...fields });
}

/** What the monitor says, and what Verify says. */
function answers(before, after, startedAt = AT + 10_000) {
  const job = jobOf(before, { id: 'old', startedAt: AT - 60_000, ranks: [sampleRank(0, { exitedAt: AT })] });
  const later = jobOf(after, { id: 'new', startedAt });
  const seen = { finding: sampleFinding({ job: 'old' }), run: sampleStatus(), job };
  return [isRestartOf(job, later), runningJobOf(seen, [job, later]) === later];
}

test.each([
  [SGLANG, SGLANG, true],
  [SGLANG, `${SGLANG} --disable-custom-all-reduce`, true],
  [`${SGLANG} --cuda-graph-max-bs 64`, `${SGLANG} --cuda-graph-max-bs 32`, true],
  [`${SGLANG} --attention-backend fa3`, `${SGLANG} --attention-backend triton`, true],
  [SGLANG, 'python -m sglang.launch_server --model b', false],
  [SGLANG, `${SGLANG} --port 30001`, false],
  ['torchrun train.py', 'torchrun --max-restarts 0 train.py', true],
  ['torchrun train.py --batch=64', 'torchrun train.py --batch=32', true],
  ['python train.py', '/opt/new/bin/python3.12 train.py', true],
  ['torchrun train.py --out runs/7', 'torchrun train.py --out runs/8', true],
  ['torchrun train.py --out out-2026-01-05', 'torchrun train.py --out out-2026-01-06', true],
  ['torchrun train.py exp1.yaml', 'torchrun train.py exp2.yaml', false],
  ['torchrun train.py', 'torchrun evaluate.py', false],
  ['torchrun train.py --config a.yaml', 'torchrun train.py --config b.yaml', false],
  ['torchrun -m lab.train', 'torchrun -m lab.evaluate', false],
  ['torchrun train.py', '', false],
])('the monitor and Verify agree on `%s` followed by `%s`', (before, after, restart) =>
  expect(answers(before, after)).toEqual([restart, restart]),
);

test('a job that ran before the other ended is not its restart', () =>
  expect(answers(SGLANG, SGLANG, AT - 30_000)).toEqual([false, false]));
