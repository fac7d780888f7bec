import { FileClock } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Result } from '../../electron/api/finding';
import { formatMoment } from '../../electron/present/format';
import type { TaskState } from '../../electron/api/state';
import { type Readable, useStore } from '../state/store';
import { recording, type Recording } from '../state/tab';
import { SelectField } from './fields';
import { Empty, Failure } from './notice';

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

interface RunViewProps<Run> extends Omit<RecordedRunsProps<Run>, 'runs'> {
  store: Readable<TaskState<Run>>;
  runsIn(recording: Recording): Run[] | undefined;
  /** Stands beside the run. */
  form?: ReactNode;
  /** Shown before the first run. */
  empty: ReactNode;
  progress: ReactNode;
  failure: { title: string; action?: ReactNode };
}

/** One kind of test: its latest run on this machine, or its runs in the open recording. */
export function RunView<Run extends Result>(props: RunViewProps<Run>) {
  const { noun, store, runsIn, form, empty, progress, failure, children } = props;
  const recorded = useStore(recording);
  const { running, value, error } = useStore(store);
  if (recorded) return <RecordedRuns noun={noun} runs={runsIn(recorded)} children={children} />;
  const live = running ? progress : value ? children(value) : error ? <Failure {...failure} message={error} /> : empty;
  if (!form) return live;
  return (
    <div className="with-sidebar">
      {form}
      <div className="stack">{live}</div>
    </div>
  );
}
