import type { Verification } from '../api/app';
import type { CauseId } from '../api/cause-ids';
import type { Check } from '../api/finding';
import type { Run } from '../api/history';

type Judgement = Omit<Verification, 'run'>;

/** What the monitor can see with no job running. */
const OF_THE_MACHINE: CauseId[] = [
  'driver-missing',
  'no-gpu',
  'driver-hung',
  'driver-lib-mismatch',
  'gpu-lost',
  'gpu-xid',
  'xid-nvlink-fault',
];

const mended = (summary: string): Judgement => ({ state: 'mended', summary });
const unknown = (summary: string): Judgement => ({ state: 'unknown', summary });

/** A cause that is not found is mended only if the check could have found it. */
export function judgeVerification(cause: CauseId, check: Check, run: Run): Judgement {
  const found = run.findings.find((finding) => finding.cause === cause);
  if (found) return { state: 'still-there', summary: found.summary };
  const other = run.findings.find(({ severity }) => severity === 'error');

  if (run.kind === 'doctor' && check.kind === 'host') {
    const looked = run.checks.filter(({ causes }) => causes.includes(cause));
    const blind = looked.find(({ state }) => state === 'unknown' || state === 'crashed');
    const passed = looked.find(({ state }) => state !== 'not-applicable');
    if (blind || !passed) return unknown((blind ?? looked[0])?.detail ?? 'No host check looks for this cause.');
    return mended(passed.detail);
  }
  if (run.kind === 'status') {
    if (OF_THE_MACHINE.includes(cause)) {
      return run.driver.state === 'ok' ? mended('The driver and its GPUs no longer show it.') : unknown(run.summary);
    }
    const readable = run.jobs.some(({ ranks }) => ranks.some((rank) => !rank.exitedAt && rank.fds.open !== null));
    return readable ? mended('No running job shows it.') : unknown('No job can be seen. Start it again, then verify.');
  }
  if (other?.alternatives.includes(cause)) return { state: 'still-there', summary: other.summary };
  if (other) return unknown(`The test failed for another reason: ${other.summary}`);
  return run.verdict === 'unknown' ? unknown(run.summary) : mended(run.summary);
}
