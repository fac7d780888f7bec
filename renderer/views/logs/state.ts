import type { ExplainResult, LogSource } from '../../../electron/api/logs';
import { call } from '../../connection/engine';
import { createStore } from '../../state/store';
import { createTask } from '../../state/task';
import { complain } from '../../state/toast';
import { sourcesOf } from './sources';

export const logForm = createStore({ text: '', path: '', here: false });

export const explanation = createTask<ExplainResult>();

/** `since` stays the same from one update to the next, and so names the findings' run. */
export const followed = createStore<{ path: string; since: number } | undefined>(undefined);

export function stopFollowing(): void {
  if (!followed.get()) return;
  followed.set(undefined);
  call('logs.unfollow', null).catch(complain);
}

function explain(sources: () => LogSource[] | Promise<LogSource[]>): void {
  stopFollowing();
  void explanation.run(async () => call('logs.explain', { sources: await sources(), here: logForm.get().here }));
}

export const explainText = (): void => explain(() => [{ kind: 'text', name: 'pasted text', text: logForm.get().text }]);
export const explainPath = (): void => explain(() => [{ kind: 'path', path: logForm.get().path.trim() }]);
export const explainFiles = (files: File[]): void => explain(() => sourcesOf(files));

export async function follow(): Promise<void> {
  const { path, here } = logForm.get();
  followed.set({ path: path.trim(), since: Date.now() });
  await explanation.run(() => call('logs.follow', { path: path.trim(), here }));
  if (explanation.get().error) stopFollowing();
}

export function showLogUpdate(result: ExplainResult): void {
  if (followed.get()) explanation.show(result);
}
