// The desktop app's main process sends its own. In a browser they are this page's to send.
import { noticeOf } from '../../electron/present/findings';
import type { Status } from '../../electron/api/status';
import { desktop } from '../connection/engine';
import { settings } from '../state/machine';

export const browserCanNotify = !desktop && 'Notification' in window;

/** Unset until the first status: what was already wrong when the page opened is on the screen. */
let known: Set<string> | undefined;

export function notifyOfNewErrors(status?: Status): void {
  if (!status) return;
  const { findings, emulated } = status;
  const errors = findings.filter(({ severity }) => severity === 'error');
  const fresh = errors.filter(({ id }) => known && !known.has(id));
  known = new Set(errors.map(({ id }) => id));
  if (!fresh.length || !browserCanNotify || !settings.get().notifications || Notification.permission !== 'granted')
    return;
  for (const finding of fresh) {
    const { id, title } = finding;
    new Notification(emulated ? `Emulated: ${title}` : title, { body: noticeOf(finding), tag: id });
  }
}
