// What the operator has done about each finding, kept by a key that names the finding and the run it came from.
import { messageOf } from '../../electron/api/from-evidence';
import type { Verification } from '../../electron/api/app';
import type { Check, Finding } from '../../electron/api/finding';
import { call } from '../connection/engine';
import { askAboutBusyGpus } from '../state/busy-gpus';
import { createStore, patch } from '../state/store';
import type { TaskState } from '../state/task';
import { announce } from '../state/toast';

export const ticks = createStore<Record<string, boolean>>({});

export const verifications = createStore<Record<string, TaskState<Verification>>>({});

export async function verify(key: string, { cause, title }: Finding, check: Check): Promise<void> {
  const show = (state: TaskState<Verification>) => patch(verifications, { [key]: state });
  try {
    const answer = check.kind === 'pairs' ? await askAboutBusyGpus(check.gpus) : 'skip';
    if (answer === 'cancel') return;
    show({ running: true });
    const value = await call('finding.verify', { cause, check, useBusyGpus: answer === 'use' });
    show({ value });
    // A live finding leaves the screen as soon as it is mended, and its answer with it.
    if (value.state === 'mended') announce(`Mended: ${title}`);
  } catch (error) {
    show({ error: messageOf(error) });
  }
}
