import { messageOf } from '../../../native-bridge/evidence/values';
import type { BuildsResult } from '../../../electron/api/builds';
import type { Payload } from '../../../electron/api/contract';
import type { DoctorResult } from '../../../electron/api/doctor';
import { call } from '../../connection/engine';
import { askAboutBusyGpus } from '../../state/busy-gpus';
import { createStore } from '../../state/store';
import { createTask } from '../../state/task';
import { view } from '../../state/view';

export const doctorTab = createStore<'checks' | 'builds'>('checks');

export const doctorRun = createTask<DoctorResult>();
export const doctorProgress = createStore<Payload<'doctor.progress'> | undefined>(undefined);

export async function runDoctor(): Promise<void> {
  doctorTab.set('checks');
  view.set('doctor');
  if (doctorRun.get().running) return;
  try {
    const answer = await askAboutBusyGpus();
    if (answer === 'cancel' || doctorRun.get().running) return;
    doctorProgress.set(undefined);
    await doctorRun.run(() => call('doctor.run', { useBusyGpus: answer === 'use' }));
  } catch (error) {
    doctorRun.set({ error: messageOf(error) });
  }
}

/** One path a line. */
export const pythons = createStore('');
export const buildsRun = createTask<BuildsResult>();

export function runBuilds(test: boolean): void {
  const paths = pythons
    .get()
    .split('\n')
    .flatMap((line) => line.trim() || []);
  void buildsRun.run(() => call('builds.run', { pythons: paths, test }));
}
