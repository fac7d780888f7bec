import type { Job } from '../../native-bridge/evidence/jobs';
import type { Warning } from '../diagnosis/rules/live/evidence';
import { JobLog } from './job-log';

/** An exit is noticed up to a sample or two after it happened. */
const NOTICE_MS = 2000;

/** Whether it has ended and one like it has started since, which is how an operator tries a fix. */
function isReplaced(job: Job, jobs: Job[]): boolean {
  const endedAt = Math.max(...job.ranks.map(({ exitedAt = Infinity }) => exitedAt));
  const since = Math.max(job.startedAt ?? 0, endedAt - NOTICE_MS);
  return jobs.some(({ framework, startedAt = 0 }) => framework === job.framework && startedAt > since);
}

/** The logs of every job on show that writes to a regular file. */
export class JobLogs {
  private readonly logs = new Map<string, JobLog>();

  async read(jobs: Job[], now: number): Promise<Warning[]> {
    const logging = jobs.filter((job) => job.ranks.some(({ logFiles }) => logFiles.length) && !isReplaced(job, jobs));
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

  transportLineOf(job: Job): string | undefined {
    return this.logs.get(job.id)?.transportLine;
  }

  async stop(): Promise<void> {
    await this.read([], 0);
  }
}
