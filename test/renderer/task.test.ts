import { expect, test } from 'vitest';
import { createTask } from '../../renderer/state/task';

function slowWork() {
  let finish;
  const promise = new Promise((resolve) => (finish = resolve));
  return { work: () => promise, finish };
}

test('a slow answer does not replace a later one', async () => {
  const task = createTask();
  const slow = slowWork();
  const first = task.run(slow.work);
  await task.run(async () => 'redacted');
  slow.finish('not redacted');
  expect(await first).toBeUndefined();
  expect(task.get()).toEqual({ value: 'redacted' });
});

test('a failure leaves its message, and no old value', async () => {
  const task = createTask();
  task.show('old');
  await task.run(() => Promise.reject(new Error('no such file')));
  expect(task.get()).toEqual({ error: 'no such file' });
});

test('the old value stays on show only when asked', () => {
  const task = createTask();
  task.show('old');
  void task.run(slowWork().work, { keep: true });
  expect(task.get()).toEqual({ running: true, value: 'old' });
  void task.run(slowWork().work);
  expect(task.get()).toEqual({ running: true });
});
