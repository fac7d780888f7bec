import { Settings } from 'lucide-react';
import { useState } from 'react';
import { Facts } from '../../electron/present/ui/table';
import { Button, IconButton } from '../components/button';
import { Dialog } from '../components/dialog';
import { Checkbox, Segmented } from '../components/fields';
import { Notice } from '../components/notice';
import { Section } from '../components/panel';
import { appInfo, changeSettings, settings } from '../state/machine';
import { useStore } from '../state/store';
import { browserCanNotify } from './notifications';

function BrowserPermission() {
  const [permission, setPermission] = useState(Notification.permission);
  if (permission === 'granted') return null;
  if (permission === 'denied') {
    return (
      <Notice state="warning">This browser blocks notifications. Allow them in its settings for this site.</Notice>
    );
  }
  const ask = () => void Notification.requestPermission().then(setPermission);
  return (
    <Notice state="info" action={<Button onClick={ask}>Allow</Button>}>
      This browser needs your permission to show them.
    </Notice>
  );
}

export function SettingsControl() {
  const [open, setOpen] = useState(false);
  const { theme, notifications } = useStore(settings);
  const version = useStore(appInfo)?.version ?? '';
  return (
    <>
      <IconButton icon={Settings} label="Settings" onClick={() => setOpen(true)} />
      {open && (
        <Dialog title="Settings" description={`ipcscope ${version}`} onClose={() => setOpen(false)}>
          <Section title="Theme">
            <Segmented
              label="Theme"
              options={{ system: 'System', light: 'Light', dark: 'Dark' }}
              value={theme}
              onChange={(value) => changeSettings({ theme: value })}
            />
          </Section>
          <Section title="Notifications">
            <Checkbox
              label="Notify me when the monitor finds an error"
              value={notifications}
              onChange={(value) => changeSettings({ notifications: value })}
            />
            {notifications && browserCanNotify && <BrowserPermission />}
          </Section>
          <Section title="Keys">
            <Facts
              facts={{
                '1 to 5': 'Go to a view',
                Arrows: 'Move among tabs, and within a matrix',
                'Ctrl+Enter': 'Explain the pasted log',
                Esc: 'Close details or a dialog',
              }}
            />
          </Section>
        </Dialog>
      )}
    </>
  );
}
