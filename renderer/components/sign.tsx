// Every state has a shape of its own as well as a colour.
import {
  ArrowDownToLine,
  Ban,
  CircleCheck,
  CircleDashed,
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
import { sentence } from '../../electron/present/format';

export type Tone = 'neutral' | 'info' | 'good' | 'warn' | 'bad' | 'demo';

const GOOD = [CircleCheck, 'good'] as const;
const WARN = [TriangleAlert, 'warn'] as const;
const BAD = [OctagonX, 'bad'] as const;

const SIGNS = {
  healthy: GOOD,
  verified: GOOD,
  'not-ipc': [CircleMinus, 'neutral'],
  'no-error-seen': [CircleDashed, 'neutral'],
  degraded: WARN,
  warning: WARN,
  failing: BAD,
  failed: BAD,
  error: BAD,
  info: [Info, 'info'],
  unknown: [CircleHelp, 'neutral'],
  untested: [CircleDashed, 'neutral'],
  unavailable: [Ban, 'neutral'],
  exited: [CircleOff, 'neutral'],
  received: [ArrowDownToLine, 'info'],
  imported: [Link2, 'info'],
  emulated: [FlaskConical, 'demo'],
} satisfies Record<string, readonly [LucideIcon, Tone]>;

export type State = keyof typeof SIGNS;

export const toneOf = (state: State): Tone => SIGNS[state][1];

export function Sign({ state, ...rest }: { state: State } & LucideProps) {
  const [Icon, tone] = SIGNS[state];
  return <Icon className="sign" data-tone={tone} aria-hidden {...rest} />;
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

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export const EmulatedBadge = () => (
  <Badge tone="demo">
    <Labelled state="emulated" />
  </Badge>
);

export function Legend({ children }: { children: ReactNode }) {
  return <div className="legend">{children}</div>;
}
