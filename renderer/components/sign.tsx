// Every state has a shape of its own as well as a colour.
import {
  Activity,
  ArrowDownToLine,
  Ban,
  CircleCheck,
  CircleDashed,
  CircleDotDashed,
  CircleHelp,
  CircleMinus,
  CircleOff,
  FlaskConical,
  Info,
  Link2,
  OctagonX,
  TriangleAlert,
  type LucideIcon,
  type LucideProps,
} from 'lucide-react';
import type { ReactNode } from 'react';
import './sign.css';
import { type State, type Tone, toneOf } from '../../electron/present/cells';
import { sentence } from '../../electron/present/format';

const SIGNS: Record<State, LucideIcon> = {
  healthy: CircleCheck,
  verified: CircleCheck,
  'not-ipc': CircleMinus,
  'no-error-seen': CircleDashed,
  degraded: TriangleAlert,
  warning: TriangleAlert,
  failing: OctagonX,
  failed: OctagonX,
  error: OctagonX,
  info: Info,
  unknown: CircleHelp,
  untested: CircleDashed,
  partial: CircleDotDashed,
  unavailable: Ban,
  running: Activity,
  exited: CircleOff,
  received: ArrowDownToLine,
  imported: Link2,
};

export function Sign({ state, ...rest }: { state: State } & LucideProps) {
  const Icon = SIGNS[state];
  return <Icon className="sign" data-tone={toneOf(state)} aria-hidden {...rest} />;
}

/** A sign with its word, which is the state's own name unless another is given. */
export function Labelled({ state, children }: { state: State; children?: ReactNode }) {
  return (
    <span className="labelled">
      <Sign state={state} />
      <span>{children ?? sentence(state)}</span>
    </span>
  );
}

export function Badge({ tone = 'muted', children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export const EmulatedBadge = () => (
  <span className="badge" data-tone="demo">
    <FlaskConical aria-hidden />
    Emulated
  </span>
);

export function Legend({ children }: { children: ReactNode }) {
  return <div className="legend">{children}</div>;
}
