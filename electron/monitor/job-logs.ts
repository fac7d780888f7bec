import type { Job } from '../../native-bridge/evidence/jobs';
import type { Warning } from '../diagnosis/rules/live/evidence';
import type { ExitReason } from '../diagnosis/logs/exit-reason';
import { JobLog } from './job-log';
import { isRestartOf } from '../diagnosis/restarts';

/** The logs of every job on show that writes to a regular file. */
export class JobLogs {
  private readonly logs = new Map<string, JobLog>();

  async read(jobs: Job[], now: number): Promise<Warning[]> {
    const logging = jobs.filter(
      (job) => job.ranks.some(({ logFiles }) => logFiles.length) && !jobs.some((later) => isRestartOf(job, later)),
    );
    for (const [id, log] of this.logs) {
      if (logging.some((job) => job.id === id)) continue;
      this.logs.delete(id);
      await log.stop();
    }
    const warnings: Warning[] = [];
    for (const job of logging) {
      const log = this.logs.get(job.id) ?? new JobLog();
      this.logs.set(job.id, log);
      warnings.push(...(await log.read(job, now)));
    }
    return warnings;
  }

  hasWorked(job: Job): boolean | undefined {
    return this.logs.get(job.id)?.hasWorked();
  }

  transportLineOf(job: Job): string | undefined {
    return this.logs.get(job.id)?.transportLine;
  }

  exitReasonOf(job: Job): ExitReason | undefined {
    return this.logs.get(job.id)?.exitReason(job);
  }

  async stop(): Promise<void> {
    await this.read([], 0);
  }
}
