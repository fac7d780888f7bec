import type { ExplainResult, Follow, LogSource } from '../../../electron/api/logs';
import type { WatchedLog } from '../../../electron/api/state';
import { call } from '../../connection/engine';
import { engine } from '../../state/machine';
import { createRun } from '../../state/run';
import { createStore, createTabStore } from '../../state/store';
import { complain } from '../../state/tab';
import { sourcesOf } from './sources';

export const logForm = createTabStore('log-form', { path: '', here: false });
/** Only in memory: it still has its secrets, and a browser can write a tab's storage to disk. */
export const pastedText = createStore('');

/** Which of the engine's logs this tab shows. */
export const shownLog = createTabStore<WatchedLog | undefined>('log', undefined);

export const explanation = createRun(engine.log);

/** Stops reading or following. The last result stays on show. */
export function stopLog(): void {
  const id = shownLog.get()?.id;
  const { running, following } = engine.log.get();
  if (!id || !(running || following)) return;
  shownLog.set({ id });
  call('logs.unfollow', { id }).catch(complain);
}

function beginLog(follow?: Follow): string {
  stopLog();
  const id = crypto.randomUUID();
  shownLog.set({ id, follow });
  engine.log.set(follow ? { running: true, following: true } : {});
  return id;
}

// This tab's follow was stopped by a change of demo, or by a duplicate of this tab, which begins with the same id.
engine.log.subscribe(() => {
  const { following, error } = engine.log.get();
  const follow = shownLog.get()?.follow;
  if (follow && !following && !error) beginLog(follow);
});

function explain(sources: () => LogSource[] | Promise<LogSource[]>): void {
  const id = beginLog();
  void explanation.start(async () => call('logs.explain', { id, here: logForm.get().here, sources: await sources() }));
}

export const explainText = (): void => explain(() => [{ kind: 'text', name: 'pasted text', text: pastedText.get() }]);
export const explainPath = (): void => explain(() => [{ kind: 'path', path: logForm.get().path.trim() }]);
export const explainFiles = (files: File[]): void => explain(() => sourcesOf(files));

export const follow = (): void => void beginLog({ path: logForm.get().path.trim(), here: logForm.get().here });

export function showExplanation(result: ExplainResult): void {
  beginLog();
  explanation.show(result);
}
