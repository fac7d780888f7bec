import { useEffect, useState } from 'react';
import { headlineInText } from '../../../electron/present/headline';
import type { RunSummary } from '../../../electron/api/history';
import { Checkbox } from '../../components/fields';
import { Failure } from '../../components/notice';
import { formatMoment } from '../../../electron/present/format';
import { liveStatus } from '../../state/machine';
import { patch, useStore } from '../../state/store';
import { loadHistory, pastRuns, reportChoice, RUN_KINDS } from './state';

const MOST_OFFERED = 50;
const RECENT_MS = 24 * 3600 * 1000;

/** A report has a status of its own, so the monitor's old ones are not offered. */
const offered = (runs: RunSummary[] = []) => runs.filter(({ kind }) => kind !== 'status').slice(0, MOST_OFFERED);

/** By default the last day's latest run of each kind, but no demo in a real machine's report. Undefined until known. */
export function usePickedRuns(): string[] | undefined {
  const [loaded, setLoaded] = useState<{ since: number; emulated: boolean }>();
  useEffect(() => {
    const now = () => ({ since: Date.now() - RECENT_MS, emulated: liveStatus.get().value?.emulated ?? false });
    void loadHistory().then(() => setLoaded(now()));
  }, []);
  const runs = offered(useStore(pastRuns).value?.runs);
  const { picks } = useStore(reportChoice);
  if (!loaded) return undefined;
  const fitting = runs.filter(({ at, emulated }) => at > loaded.since && (loaded.emulated || !emulated));
  return runs
    .filter((run) => picks[run.id] ?? run === fitting.find(({ kind }) => kind === run.kind))
    .map(({ id }) => id);
}

export function RunPicker({ picked }: { picked: string[] }) {
  const { value, error } = useStore(pastRuns);
  const runs = offered(value?.runs);
  if (error) return <Failure title="History could not be read" message={error} />;
  if (!runs.length)
    return <p className="muted small">None yet. Run doctor or an exchange first, and the report says more.</p>;
  return (
    <div className="run-picker stack">
      {runs.map(({ id, kind, at, headline, summary, emulated, workstation }) => (
        <Checkbox
          key={id}
          label={`${RUN_KINDS[kind]}, ${headlineInText(headline)}${emulated ? `, emulated ${workstation ?? ''}` : ''}`}
          hint={<span title={summary}>{formatMoment(at)}</span>}
          value={picked.includes(id)}
          onChange={(ticked) => patch(reportChoice, { picks: { ...reportChoice.get().picks, [id]: ticked } })}
        />
      ))}
    </div>
  );
}
