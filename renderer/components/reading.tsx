import type { ReactNode } from 'react';
import type { Reading, Unread } from '../../native-bridge/evidence/reading';

const WORDS: Record<Unread['state'], string> = {
  unsupported: 'Unsupported',
  denied: 'Denied',
  'timed-out': 'Timed out',
  untested: 'Not read yet',
  failed: 'Could not be read',
};

/** A value, or why it is not known: never a blank or a zero. `brief` keeps the reason for the tooltip. */
export function read<T>(reading: Reading<T>, show: (value: T) => ReactNode = String, brief = false): ReactNode {
  if (reading.state === 'ok') return show(reading.value);
  const word = WORDS[reading.state];
  return (
    <span className="muted" title={reading.reason}>
      {brief ? word : `${word}: ${reading.reason}`}
    </span>
  );
}
