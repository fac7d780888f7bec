// Joins the engine's events and the browser's to the stores, once.
import type { EngineEvent } from '../../electron/api/contract';
import { connection, link } from '../connection/engine';
import { appInfo, liveStatus, loadMachine } from '../state/machine';
import { settings } from '../state/settings';
import { buildsRun, doctorProgress, doctorRun } from '../views/doctor/state';
import { exchangeProgress, exchangeRun } from '../views/exchange/state';
import { showLogUpdate } from '../views/logs/state';
import { notifyOfNewErrors } from './notifications';

function receive({ name, payload }: EngineEvent): void {
  switch (name) {
    case 'status.update':
      notifyOfNewErrors(payload);
      return liveStatus.show(payload);
    case 'exchange.progress':
      return exchangeProgress.set(payload);
    case 'doctor.progress':
      return doctorProgress.set(payload);
    case 'logs.update':
      return showLogUpdate(payload);
  }
}

function followTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const apply = () => {
    const { theme } = settings.get();
    document.documentElement.dataset.theme = theme !== 'system' ? theme : system.matches ? 'dark' : 'light';
  };
  system.addEventListener('change', apply);
  settings.subscribe(apply);
  apply();
}

/** Left on show, another workstation's results would pass for this one's. */
function forgetRunsOnSwitch(): void {
  let playing = appInfo.get()?.demo.active;
  appInfo.subscribe(() => {
    const next = appInfo.get()?.demo.active;
    if (playing !== undefined && next !== playing) for (const run of [exchangeRun, doctorRun, buildsRun]) run.show();
    playing = next;
  });
}

export function start(): void {
  followTheme();
  forgetRunsOnSwitch();
  connection.listen(receive);
  link.subscribe(() => link.get() === 'open' && loadMachine());
  loadMachine();
  // A browser would leave the page to show a file dropped on it.
  for (const type of ['dragover', 'drop'] as const) {
    addEventListener(type, (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault());
  }
}
