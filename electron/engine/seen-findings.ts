// The findings that the engine has shown, so that Verify has its own evidence of a failure.
import type { Job } from '../../native-bridge/evidence/jobs';
import { isLiving } from '../../native-bridge/evidence/values';
import type { FindingRef } from '../api/app';
import type { Finding } from '../api/finding';
import type { Run } from '../api/history';
import type { SeenFinding } from '../diagnosis/verify/seen';
import type { History } from '../history/history';
import type { RunRecord } from '../history/read-record';

/** For each kind of run, so that a flood of one kind pushes out no other. */
const MOST_KEPT = 200;

interface Entry extends SeenFinding {
  firstAt: number;
}

function jobsAround(finding: Finding, run: Run, jobs: Job[]): Pick<SeenFinding, 'job' | 'otherJobs'> {
  const like = run.kind === 'exchange' ? run.request.like : undefined;
  const job = jobs.find(({ id, ranks }) => id === finding.job || ranks.some(({ pid }) => pid === like));
  // A job that has ended may have been restarted already.
  const beside = job && isLiving(job) ? jobs.filter((other) => other !== job) : [];
  return { job, otherJobs: beside.map(({ id }) => id) };
}

const entriesOf = (run: Run, jobs: Job[], source: SeenFinding['source']): Entry[] =>
  run.findings.map((finding) => ({
    finding,
    run,
    source,
    firstAt: run.at,
    lastAt: run.at,
    ...jobsAround(finding, run, jobs),
  }));

const fromRecord = ({ run, bootId, hostname }: RunRecord) =>
  entriesOf(run, run.kind === 'status' ? run.jobs : [], { stored: { bootId, hostname } });

const isOf = (ref: FindingRef) => (entry: Entry) =>
  entry.run.kind === ref.runKind &&
  entry.finding.id === ref.id &&
  entry.firstAt <= ref.runAt &&
  ref.runAt <= entry.lastAt;

export function createSeenFindings(history: History) {
  let entries: Entry[] = [];
  /** What the latest sample, and the latest result of each followed log, showed. */
  const standing = new Map<symbol, Entry[]>();

  function add(added: Entry[]): void {
    if (!added[0]) return;
    const { kind } = added[0].run;
    entries.push(...added);
    const dropped = entries.filter(({ run }) => run.kind === kind).slice(0, -MOST_KEPT);
    const onShow = [...standing.values()].flat();
    entries = entries.filter((entry) => !dropped.includes(entry) || onShow.includes(entry));
  }

  /** What this engine holds has more in it than the record of the same run. */
  const notHeld = (stored: Entry) =>
    !entries.some(isOf({ id: stored.finding.id, runKind: stored.run.kind, runAt: stored.run.at }));

  return {
    /** `jobs` are those that ran at the time. */
    addRun: (run: Run, jobs: Job[], demo: string | null): void => add(entriesOf(run, jobs, { demo })),

    /** For a result that replaces the one before it in the same `series`: a sample, or a followed log. */
    addUpdate(series: symbol, run: Run, jobs: Job[], demo: string | null): void {
      const before = standing.get(series) ?? [];
      for (const entry of before) entry.lastAt = run.at;
      const now = entriesOf(run, jobs, { demo }).map((entry) => {
        const old = before.find(({ finding }) => finding.id === entry.finding.id);
        if (!old) return entry;
        // A finding stays on show for a moment after its trouble has gone. Those samples are not the failure.
        const same = String(old.finding.evidence) === String(entry.finding.evidence);
        return same ? old : Object.assign(old, entry, { firstAt: old.firstAt });
      });
      standing.set(series, now);
      add(now.filter((entry) => !before.includes(entry)));
    },

    endUpdates: (series: symbol): void => void standing.delete(series),

    held: (): SeenFinding[] => [...entries].sort((a, b) => a.lastAt - b.lastAt),

    async find(ref: FindingRef): Promise<SeenFinding | undefined> {
      const held = entries.filter(isOf(ref)).at(-1);
      if (held) return held;
      return (await history.between([ref.runKind], ref.runAt, ref.runAt)).flatMap(fromRecord).find(isOf(ref));
    },

    /** Oldest first, with the tests that history has of that time: a fix may have needed a reboot. */
    async since(at: number): Promise<SeenFinding[]> {
      const stored = (await history.between(['exchange', 'doctor', 'builds'], at)).flatMap(fromRecord);
      return [...stored.filter(notHeld), ...entries.filter(({ lastAt }) => lastAt >= at)].sort(
        (a, b) => a.lastAt - b.lastAt,
      );
    },
  };
}

export type SeenFindings = ReturnType<typeof createSeenFindings>;
