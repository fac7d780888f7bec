import * as Tabs from '@radix-ui/react-tabs';
import { ArrowLeftRight, FileText, Network, ScrollText, Stethoscope } from 'lucide-react';
import { useEffect } from 'react';
import { Sign } from '../../electron/present/ui/sign';
import icon from '../icon.svg';
import { liveStatus } from '../state/machine';
import { useIsLive, view, type View } from '../state/tab';
import { useStore } from '../state/store';
import { DoctorView } from '../views/doctor/doctor-view';
import { ExchangeView } from '../views/exchange/exchange-view';
import { LogsView } from '../views/logs/logs-view';
import { OverviewView } from '../views/overview/overview-view';
import { ReportsView } from '../views/reports/reports-view';
import './app.css';
import { Banners, Toast } from './banners';
import { BusyGpuDialog } from './busy-gpu-dialog';
import { DemoControl } from './demo-control';
import { ErrorBoundary } from './error-boundary';
import { RunningTest } from './running-test';
import { SettingsControl } from './settings-control';

const VIEWS = {
  overview: { title: 'Overview', Icon: OverviewIcon, Content: OverviewView },
  exchange: { title: 'Exchange', Icon: ArrowLeftRight, Content: ExchangeView },
  doctor: { title: 'Doctor', Icon: Stethoscope, Content: DoctorView },
  logs: { title: 'Logs', Icon: ScrollText, Content: LogsView },
  reports: { title: 'Reports', Icon: FileText, Content: ReportsView },
} satisfies Record<View, unknown>;

/** Where a digit is text, or where a dialog waits for an answer. */
const TAKES_KEYS = 'textarea, input:not([type=checkbox], [type=radio], [type=file]), [role=dialog]:not(.sheet)';

function switchByDigit(event: KeyboardEvent): void {
  const { key, target, ctrlKey, altKey, metaKey } = event;
  const next = Object.keys(VIEWS)[Number(key) - 1];
  if (!next || ctrlKey || altKey || metaKey || (target as Element).closest(TAKES_KEYS)) return;
  // Or a list that has the focus would jump to the option that begins with the digit.
  event.preventDefault();
  view.set(next as View);
}

/** Shows a bad or out-of-date verdict, so that it is seen from the other views too. */
function OverviewIcon() {
  const { value, old } = useStore(liveStatus);
  const verdict = value?.verdict;
  const live = useIsLive();
  return live && verdict && (old || verdict === 'failing' || verdict === 'degraded') ? (
    <Sign state={verdict} />
  ) : (
    <Network />
  );
}

export function App() {
  const current = useStore(view);
  const { Content } = VIEWS[current];
  useEffect(() => {
    document.addEventListener('keydown', switchByDigit);
    return () => document.removeEventListener('keydown', switchByDigit);
  }, []);

  return (
    <Tabs.Root className="app" value={current} onValueChange={(name) => view.set(name as View)}>
      <header>
        <div className="top-bar">
          <h1>
            <img src={icon} alt="" width={20} height={20} />
            ipcscope
          </h1>
          <Tabs.List aria-label="Views">
            {Object.entries(VIEWS).map(([name, { title, Icon }], index) => (
              <Tabs.Trigger key={name} value={name} aria-keyshortcuts={`${index + 1}`} title={`Press ${index + 1}`}>
                <Icon />
                {title}
              </Tabs.Trigger>
            ))}
          </Tabs.List>
          <DemoControl />
          <SettingsControl />
        </div>
        <Banners />
      </header>
      <main>
        <Tabs.Content key={current} value={current}>
          <ErrorBoundary>
            <Content />
          </ErrorBoundary>
        </Tabs.Content>
        <Toast />
        <RunningTest />
      </main>
      <BusyGpuDialog />
    </Tabs.Root>
  );
}
