import { Play } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ExchangeRequestInput } from '../../../electron/api/exchange-request';
import type { Finding } from '../../../electron/api/finding';
import type { Status } from '../../../electron/api/status';
import { Prose } from '../../../electron/present/ui/prose';
import { Button } from '../../components/button';
import { Dialog } from '../../components/dialog';
import { Notice } from '../../components/notice';
import { useIsLive, selection } from '../../state/tab';
import { fillAndRun } from '../exchange/state';

interface SheetProps {
  status: Status;
  title: string;
  description: string;
  findings: Finding[];
  /** Left out where there is nothing left to test. */
  test?: { label: string; hint: string; request: ExchangeRequestInput };
  children: ReactNode;
}

export function Sheet({ status, title, description, findings, test, children }: SheetProps) {
  const live = useIsLive();
  return (
    <Dialog
      sheet
      title={title}
      description={status.emulated ? `Emulated · ${description}` : description}
      onClose={() => selection.set(undefined)}
      actions={
        live &&
        test && (
          <>
            <span className="muted small">{test.hint}</span>
            <Button look="primary" icon={Play} onClick={() => fillAndRun(test.request)}>
              {test.label}
            </Button>
          </>
        )
      }
    >
      {findings.map(({ id, severity, summary }) => (
        <Notice key={id} state={severity}>
          <Prose text={summary} />
        </Notice>
      ))}
      {children}
    </Dialog>
  );
}
