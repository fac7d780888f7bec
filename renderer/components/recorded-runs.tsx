import { FileClock } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Result } from '../../electron/api/finding';
import { SelectField } from './fields';
import { Empty } from './notice';
import { formatMoment } from '../../electron/present/format';

interface RecordedRunsProps<Run> {
  noun: string;
  runs?: Run[];
  children(run: Run): ReactNode;
}

/** One of a recording's runs of some kind, with a choice where it holds several. */
export function RecordedRuns<Run extends Result>({ noun, runs = [], children }: RecordedRunsProps<Run>) {
  const [chosen, setChosen] = useState('0');
  const run = runs[Number(chosen)] ?? runs[0];
  if (!run) {
    return (
      <Empty icon={FileClock} title={`This recording holds no ${noun}`}>
        Ask its author for a report that includes one, or go back to live to work on this machine.
      </Empty>
    );
  }
  const options = Object.fromEntries(runs.map(({ at, summary }, index) => [index, `${formatMoment(at)}: ${summary}`]));
  return (
    <>
      {runs.length > 1 && (
        <SelectField label={`Recorded ${noun}`} options={options} value={chosen} onChange={setChosen} />
      )}
      {children(run)}
    </>
  );
}
