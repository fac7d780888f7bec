// Whether what was wrong with the driver or a GPU is now seen to work.
import type { GpuSnapshot } from '../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../native-bridge/evidence/values';
import type { Finding } from '../../api/finding';
import { named, plural } from '../../present/format';
import { couldNotTell, type Judgement, mended } from './seen';

/** A finding about an Xid or a link error expires by itself, so its absence proves nothing. */
const ONLY_EVENTS = couldNotTell(
  'No new error has come, but an Xid or a link error shows only while the GPU works. Run the same job again, and watch the Overview.',
);

export function judgeRecovery({ gpus: indices }: Finding, before: GpuSnapshot, now: GpuSnapshot): Judgement {
  if (now.driver.state !== 'ok' || !now.gpus.length) {
    return couldNotTell('The driver shows no GPU now. Verify when `nvidia-smi` lists them.');
  }
  if (!indices.length) {
    const wasDown = before.driver.state !== 'ok' || !before.gpus.length;
    return wasDown ? mended(`The driver answers, and shows ${plural(now.gpus.length, 'GPU')}.`) : ONLY_EVENTS;
  }
  const gpus = before.gpus
    .filter(({ index }) => indices.includes(index))
    .map((was) => ({ was, is: now.gpus.find(({ uuid, lost }) => uuid === was.uuid && !lost) }));
  if (gpus.some(({ is }) => !is)) return couldNotTell('That GPU does not answer. Verify when `nvidia-smi` lists it.');
  if (gpus.some(({ was }) => was.lost)) return mended(`The driver reaches ${named('GPU', indices)} again.`);

  const hadXid = valueOf(before.xids)?.some(({ gpu }) => indices.includes(gpu));
  const up = (gpu?: GpuSnapshot['gpus'][number]) => valueOf(gpu?.nvlinks)?.filter((link) => link.up).length ?? 0;
  const linksBack = gpus.length > 0 && gpus.every(({ was, is }) => up(is) > up(was));
  return linksBack && !hadXid ? mended(`The NVLinks of ${named('GPU', indices)} are up again.`) : ONLY_EVENTS;
}
