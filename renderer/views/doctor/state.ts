import { call } from '../../connection/engine';
import { askAboutBusyGpus } from '../../state/busy-gpus';
import { engine } from '../../state/machine';
import { createRun } from '../../state/run';
import { createTabStore } from '../../state/store';
import { view } from '../../state/tab';

export const doctorTab = createTabStore<'checks' | 'builds'>('doctor-tab', 'checks');

export const doctorRun = createRun(engine.doctor);

export function runDoctor(): Promise<void> {
  doctorTab.set('checks');
  view.set('doctor');
  return doctorRun.start((answer) => call('doctor.run', { useBusyGpus: answer === 'use' }), askAboutBusyGpus);
}

/** One path a line. */
export const pythons = createTabStore('pythons', '');
export const buildsRun = createRun(engine.builds);

export function runBuilds(test: boolean): void {
  const paths = pythons
    .get()
    .split('\n')
    .flatMap((line) => line.trim() || []);
  void buildsRun.start(() => call('builds.run', { pythons: paths, test }));
}
