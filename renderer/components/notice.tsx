import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { toneOf, type State } from '../../electron/present/cells';
import { Prose } from '../../electron/present/ui/prose';
import { Sign } from '../../electron/present/ui/sign';
import './notice.css';

export function Notice({ state, children, action }: { state: State; children: ReactNode; action?: ReactNode }) {
  return (
    <div className="notice" data-tone={toneOf(state)} role={toneOf(state) === 'error' ? 'alert' : undefined}>
      <Sign state={state} />
      <div>{children}</div>
      {action}
    </div>
  );
}

/** A call that failed: what could not be done, the engine's reason, and the way on. */
export function Failure({ title, message, action }: { title: string; message: string; action?: ReactNode }) {
  return (
    <Notice state="error" action={action}>
      <strong>{title}.</strong> <Prose text={message} />
    </Notice>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** What to do next. */
  children: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      <p>{children}</p>
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export const Spinner = () => <LoaderCircle className="spinner" />;

export function Loading({ children }: { children: ReactNode }) {
  return (
    <div className="empty" role="status">
      <Spinner />
      <p>{children}</p>
    </div>
  );
}
