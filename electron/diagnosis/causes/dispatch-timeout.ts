import { type Cause, jobStep, mayBe, testPairs } from '../cause';

export default {
  title: 'A rank missed DeepEP’s fixed deadline',
  explanation:
    'DeepEP waits 100 seconds for every rank to join a dispatch. A rank that compiles kernels at that moment takes longer, and so does one that has died or whose network drops the data.',
  signatures: [
    {
      example: 'RuntimeError: DeepEP error: timeout (dispatch CPU)',
      says: ['DeepEP error', 'DeepEP timeout', 'DeepEP dispatch', 'DeepEP combine'],
      matches: /timeout/,
      role: 'symptom',
      shows: 'wait',
      alternatives: ['peer-stalled', 'peer-died', 'first-collective-hangs'],
      summary: 'The job stalled: DeepEP timed out waiting for a peer',
    },
  ],
  nextTest: 'Read the other hosts’ logs at that time: a rank that was still compiling confirms it.',
  fixes: [
    (situation) =>
      mayBe(situation, 'sglang') &&
      jobStep(
        'In sglang, compile the kernels first: run python3 -m sglang.compile_deep_gemm with the server’s arguments',
        'Takes 10 to 20 minutes, once.',
      ),
    jobStep(
      'Read the last lines of the ranks that did not time out, and fix what delayed them',
      'The whole job must start again.',
    ),
    testPairs,
  ],
  sources: ['sgl-project/sglang/pull/23185'],
} satisfies Cause;
