import { useId, type ReactNode } from 'react';
import './panel.css';

interface PanelProps {
  title: string;
  /** A few muted words beside the title. */
  note?: ReactNode;
  actions?: ReactNode;
  /** For a table or list that runs from edge to edge. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, note, actions, flush, children }: PanelProps) {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {note && <span className="muted small">{note}</span>}
        {actions && <div className="row push">{actions}</div>}
      </header>
      <div className={flush ? 'panel-flush' : 'panel-body stack'}>{children}</div>
    </section>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="stack tight">
      <h3 className="subheading">{title}</h3>
      {children}
    </div>
  );
}
