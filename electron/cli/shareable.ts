import type { Status } from '../api/status';
import { memoize } from '../diagnosis/logs/line';
import { withoutSecrets } from '../report/secrets';

const shareableTitle = memoize(withoutSecrets<string>);

/** A job's command line may hold its API key, and what is printed of a job is pasted into bug reports. */
export const shareable = <T extends Pick<Status, 'findings' | 'jobs'>>(result: T): T => ({
  ...result,
  findings: withoutSecrets(result.findings),
  jobs: result.jobs.map((job) => ({
    ...job,
    launcher: withoutSecrets(job.launcher),
    ranks: job.ranks.map((rank) => ({ ...rank, title: shareableTitle(rank.title) })),
  })),
});
