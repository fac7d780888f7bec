// What the operator has done about each finding, kept by a key that names the finding and the run it came from.
import { messageOf } from '../../native-bridge/evidence/values';
import type { Verification } from '../../electron/api/app';
import type { Check, Finding } from '../../electron/api/finding';
import type { Run } from '../../electron/api/history';
import { call } from '../connection/engine';
import { askAboutBusyGpus, askBeforeExchange, type BusyAnswer } from '../state/busy-gpus';
import { liveStatus } from '../state/machine';
import { createStore, patch } from '../state/store';
import type { TaskState } from '../state/task';
import { announce } from '../state/toast';
import { buildsRun, doctorRun } from '../views/doctor/state';
import { exchangeRun } from '../views/exchange/state';
import { explanation } from '../views/logs/state';
import { type Answered, isOutdated } from './outdated-answers';

export const ticks = createStore<Record<string, boolean>>({});

export const verifications = createStore<Record<string, TaskState<Verification>>>({});

const RUNS_ON_SHOW = [liveStatus, exchangeRun, doctorRun, buildsRun, explanation];

const answered = new Map<string, Answered>();

function clearOutdated(run?: Run): void {
  for (const [key, answer] of answered) {
    if (!run || !isOutdated(answer, run)) continue;
    answered.delete(key);
    patch(verifications, { [key]: {} });
  }
}
for (const task of RUNS_ON_SHOW) task.subscribe(() => clearOutdated(task.get().value));

function askFirst(check: Check): Promise<BusyAnswer> | BusyAnswer {
  if (check.kind === 'exchange') return askBeforeExchange(check.request);
  return check.kind === 'pairs' ? askAboutBusyGpus(check.gpus) : 'skip';
}

const runShowing = (finding: Finding): Run | undefined =>
  RUNS_ON_SHOW.map((task) => task.get().value).find((run) => run?.findings.includes(finding));

export async function verify(key: string, finding: Finding, check: Check): Promise<void> {
  const { id, cause, title } = finding;
  const show = (state: TaskState<Verification>) => patch(verifications, { [key]: state });
  const run = runShowing(finding);
  try {
    const answer = await askFirst(check);
    if (answer === 'cancel') return;
    answered.delete(key);
    show({ running: true });
    const value = await call('finding.verify', {
      cause,
      check,
      useBusyGpus: answer === 'use',
      finding: run && { id, runKind: run.kind, runAt: run.at },
    });
    show({ value });
    answered.set(key, { finding, runKind: run?.kind, verification: value });
    // A live finding leaves the screen once the monitor no longer sees it, and its answer with it.
    if (value.state === 'mended') announce(`Mended: ${title}`);
    else if (value.state === 'unknown' && run?.kind === 'status') announce(`Could not tell. ${value.summary}`);
  } catch (error) {
    show({ error: messageOf(error) });
  }
}
