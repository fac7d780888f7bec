import { X } from 'lucide-react';
import { Prose } from '../../electron/present/ui/prose';
import { formatMoment } from '../../electron/present/format';
import { Button, IconButton } from '../components/button';
import { Notice } from '../components/notice';
import { silence } from '../connection/engine';
import { lastHeard } from '../state/machine';
import { recording, toast } from '../state/tab';
import { useStore } from '../state/store';

/** What holds for every view: that it is out of date, or a recording. */
export function Banners() {
  const silent = useStore(silence);
  const recorded = useStore(recording);
  return (
    <>
      {silent && (
        <Notice state="error">
          <Prose text={silent.message} /> This page is out of date until it reconnects. {lastHeard()}
        </Notice>
      )}
      {recorded && (
        <Notice state="info" action={<Button onClick={() => recording.set(undefined)}>Back to live</Button>}>
          <strong>Recording: {recorded.name}.</strong> Taken {recorded.host && `on ${recorded.host.name}, `}
          {formatMoment(recorded.at)}
          {recorded.redacted && ', redacted'}. Nothing here is live, and tests are off.
        </Notice>
      )}
    </>
  );
}

export function Toast() {
  const shown = useStore(toast);
  return (
    <div className="toast" role="status">
      {shown && (
        <Notice
          state={shown.failed ? 'error' : 'verified'}
          action={<IconButton icon={X} label="Dismiss" onClick={() => toast.set(undefined)} />}
        >
          <Prose text={shown.text} />
        </Notice>
      )}
    </div>
  );
}
