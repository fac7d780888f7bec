import { type Cause, look, programStep } from '../cause';

export default {
  title: 'A shared-memory file was removed before its reader opened it',
  explanation:
    'A segment in /dev/shm is removed when its creator unlinks it, when Python’s resource tracker cleans up after any process that had opened it, or when systemd’s RemoveIPC acts on a user who has logged out.',
  oftenSymptom: true,
  nextTest:
    'Run `stat -c %d /dev/shm` where each process runs. With the same number, the file was removed; with different ones, it was never visible.',
  fixes: [
    programStep(
      'Have the creator keep the segment until every reader has opened it; from Python 3.13, readers pass track=False to SharedMemory',
    ),
    look(
      'If it happens when you log out, see whether RemoveIPC is on, as it is by default',
      'systemd-analyze cat-config systemd/logind.conf | grep RemoveIPC',
    ),
  ],
  sources: ['sgl-project/sglang/pull/27434'],
} satisfies Cause;
