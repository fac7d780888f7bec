import { Notification, type BrowserWindow } from 'electron';
import type { Finding } from '../api/finding';
import { noticeOf } from '../present/findings';
import { Settings } from '../api/history';
import type { Engine } from '../engine/engine';

/** Some notification servers read the body as markup, and a summary can quote a log. */
const asText = (text: string) => text.replaceAll('<', '‹').replaceAll('>', '›');

/** Tells an operator who is looking elsewhere of a new error. */
export async function notify(
  finding: Finding,
  emulated: boolean,
  engine: Engine,
  window: BrowserWindow,
): Promise<void> {
  if (finding.severity !== 'error') return;
  const settings = await engine.call('settings.get', null);
  if (settings.ok && !Settings.parse(settings.value).notifications) return;
  const title = `${emulated ? '[Emulated] ' : ''}${finding.title}`;
  const notification = new Notification({ title, body: asText(noticeOf(finding)), urgency: 'critical' });
  notification.on('click', () => !window.isDestroyed() && window.show());
  notification.show();
}
