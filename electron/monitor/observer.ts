import type { GpuSnapshot } from '../../native-bridge/evidence/gpus';
import { createJobScanner, type JobScanner, type Scope } from '../../native-bridge/probes/jobs/scanner';
import type { Finding } from '../api/finding';
import type { Proof, Status } from '../api/status';
import { conclude } from '../diagnosis/conclude';
import { judgeLive } from '../diagnosis/rules/live/judge-live';
import { transportOf } from '../diagnosis/rules/live/transport';
import type { Suspicion } from '../diagnosis/suspicion';
import { JobLogs } from './job-logs';
import { Latch } from './latch';
import { LinkMemory } from './link-memory';
import { TrendStore } from './trends';
import { liveResult } from './verdict';

export interface Sample {
  status: Status;
  /** What the status's findings were concluded from. */
  suspicions: Suspicion[];
  /** The findings that are new in this sample, or have grown worse. */
  raised: Finding[];
  /** Whether something was seen that becomes a finding if it lasts. */
  undecided: boolean;
}

/** Joins what the driver said to the jobs, their logs and the recent past, and judges the whole. */
export class Observer {
  readonly trends = new TrendStore();
  private readonly scanner: JobScanner;
  private readonly logs = new JobLogs();
  private readonly links = new LinkMemory();
  private readonly latch = new Latch();

  constructor(scope: Scope) {
    this.scanner = createJobScanner(scope);
  }

  /** `fresh` takes nothing from earlier scans, and lets no cleared warning linger. */
  async observe(snapshot: GpuSnapshot, proofs: Proof[], now: number, fresh: boolean): Promise<Sample> {
    const { scanner, trends, logs, links, latch } = this;
    const scanned = scanner.scan(snapshot.gpus, now, fresh);
    const fromLogs = await logs.read(scanned, now);
    const fabric = proofs.some(
      ({ transport, state, stale }) => transport === 'fabric' && state === 'verified' && !stale,
    );
    const jobs = scanned.map((job) => ({ ...job, transport: transportOf(job, fabric, logs.transportLineOf(job)) }));
    trends.record(now, snapshot, jobs);
    links.record(now, snapshot.gpus);

    const warnings = judgeLive(
      {
        now,
        snapshot,
        jobs,
        proofs,
        fdCounts: (job, rank) => trends.fdCounts(job, rank),
        linkPast: (gpu, link) => links.pastOf(gpu, link),
        isRaised: (id) => latch.isRaised(id),
      },
      fromLogs,
    );
    const { active, raised: raisedIds } = latch.update(warnings, now, fresh);
    const findings = conclude(active);
    const raised = findings.filter(({ id, severity }) => raisedIds.has(id) && severity !== 'info');
    for (const finding of raised) trends.mark(finding, now);

    const status: Status = { kind: 'status', ...liveResult(now, snapshot, jobs, findings), ...snapshot, jobs, proofs };
    return { status, suspicions: active, raised, undecided: latch.undecided };
  }

  stop(): Promise<void> {
    return this.logs.stop();
  }
}
