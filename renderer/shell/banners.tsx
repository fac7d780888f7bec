import { X } from 'lucide-react';
import { Button, IconButton } from '../components/button';
import { Notice } from '../components/notice';
import { Prose } from '../components/prose';
import { formatMoment } from '../components/time';
import { LINK_TROUBLE } from '../connection/browser';
import { link } from '../connection/engine';
import { recording } from '../state/recording';
import { useStore } from '../state/store';
import { toast } from '../state/toast';

/** What holds for every view: that it is out of date, or a recording. */
export function Banners() {
  const state = useStore(link);
  const recorded = useStore(recording);
  return (
    <>
      {state !== 'open' && (
        <Notice state="error">
          <Prose text={LINK_TROUBLE[state]} /> {state === 'lost' && 'This page is out of date until it reconnects.'}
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
