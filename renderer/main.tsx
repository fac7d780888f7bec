// Joins the engine and the browser's events to the stores, and draws the page.
import { createRoot } from 'react-dom/client';
import '../electron/present/ui/tokens.css';
import './styles/base.css';
import './styles/layout.css';
import { App } from './shell/app';
import { ErrorBoundary } from './shell/error-boundary';
import { watchEngine } from './connection/engine';
import { applyChanges, engine, liveStatus, settings } from './state/machine';
import { shownLog } from './views/logs/state';
import { notifyOfNewErrors } from './shell/notifications';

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

/** The first click of a double click can put another button under the pointer: Cancel, or one of a dialog. */
function ignoreSecondClickElsewhere(): void {
  let first: Element | null = null;
  function onClick(event: MouseEvent): void {
    const button = (event.target as Element).closest('button');
    if (event.detail < 2) first = button;
    else if (button !== first) event.stopPropagation();
  }
  addEventListener('click', onClick, { capture: true });
}

followTheme();
ignoreSecondClickElsewhere();
engine.status.subscribe(() => notifyOfNewErrors(engine.status.get().value));
liveStatus.subscribe(() => (document.title = liveStatus.get().old ? 'Unknown · ipcscope' : 'ipcscope'));
void watchEngine(shownLog, applyChanges);
// A browser would leave the page to show a file dropped on it.
for (const type of ['dragover', 'drop'] as const) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault());
}

createRoot(document.getElementById('root') as HTMLElement).render(
  <ErrorBoundary>
    <App />
  </ErrorBoundary>,
);
