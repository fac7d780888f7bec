import type { ReactNode } from 'react';
import type { Result } from '../../electron/api/finding';
import { Spinner } from '../components/notice';
import { Prose } from '../components/prose';
import { EmulatedBadge, Sign, toneOf } from '../components/sign';
import './verdict.css';

const WORDS = { healthy: 'Healthy', degraded: 'Degraded', failing: 'Failing', unknown: 'Unknown' };

interface VerdictProps {
  result: Result;
  /** One muted line: what was looked at, and when. */
  note?: ReactNode;
  actions?: ReactNode;
}

export function Verdict({ result: { verdict, summary, emulated }, note, actions }: VerdictProps) {
  return (
    <section className="verdict" data-tone={toneOf(verdict)} aria-label="Verdict">
      <Sign state={verdict} />
      <div>
        <p className="verdict-sentence">
          {/* Only the word is announced: the sentence holds figures that change every second. */}
          <strong role="status">{WORDS[verdict]}</strong> <Prose text={summary} />
        </p>
        <p className="row muted small">
          {emulated && <EmulatedBadge />}
          {note}
        </p>
      </div>
      {actions}
    </section>
  );
}

interface ProgressProps {
  doing: string;
  /** Without it, the bar does not say how far. */
  progress?: { done: number; total: number };
  actions?: ReactNode;
}

/** Stands where the verdict will, so that nothing jumps when it comes. */
export function Progress({ doing, progress, actions }: ProgressProps) {
  return (
    <section className="verdict" data-tone="info" aria-label="Progress">
      <Spinner />
      <div>
        <p className="verdict-sentence">
          <strong role="status">Running</strong> {doing}
        </p>
        <progress aria-label="Done so far" value={progress?.done ?? 0} max={progress?.total || 1} />
      </div>
      {actions}
    </section>
  );
}
