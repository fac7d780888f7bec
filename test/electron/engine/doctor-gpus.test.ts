import { expect, test } from 'vitest';
import { chooseGpus } from '../../../electron/engine/doctor/gpus';
import { ok, unread } from '../../../native-bridge/evidence/values';

const gpus = [ok([]), ok([{ pid: 42 }]), unread('denied', 'no permission')].map((processes, index) => ({
  index,
  processes,
  mig: ok(false),
  cuda: ok({}),
}));
const choose = (useBusyGpus) => chooseGpus({ driver: { state: 'ok' }, gpus, jobs: [] }, { env: {}, useBusyGpus });

test('a GPU whose processes cannot be listed is left alone like a busy one, and the reason says which', async () => {
  expect(await choose(false)).toEqual({
    chosen: [gpus[0]],
    skipped: [
      { gpu: 1, busy: true, reason: 'in use by pid 42' },
      { gpu: 2, busy: true, reason: 'perhaps in use, since its processes cannot be listed' },
    ],
  });
});

test('with leave, both are used', async () => {
  expect(await choose(async () => true)).toEqual({ chosen: gpus, skipped: [] });
});
