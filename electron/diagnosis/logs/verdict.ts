// What a whole log comes to, including when it cannot tell.
import type { Result } from '../../api/finding';
import { plural } from '../../api/format';
import { conclude, resultOf } from '../conclude';
import { causeOf } from '../registry';
import type { Situation, Suspicion } from '../suspicion';
import { isUnrelated } from './catalogue';
import type { readEnding } from './ending';
import type { Here } from './here';
import type { Sighting } from './sightings';
import { suspect } from './suspect';
import { isInterruption, weigh, type Weighed } from './weigh';

export interface Reading {
  sightings: Sighting[];
  endings: ReturnType<typeof readEnding>[];
  situation: Situation;
  lines: number;
  /** Why a source could not be read in full. */
  caveats: string[];
}

const NO_CAUSE =
  'The log shows a failure but not its cause. Start the job again with NCCL_DEBUG=INFO under `ipcscope run -- COMMAND`, and test the GPU pairs with `ipcscope doctor`.';
const MAY_HANG =
  'If the job hangs there, the log cannot tell why: `ipcscope doctor` can, by a test exchange on every GPU pair.';

export function judgeLog(
  { sightings, endings, situation, lines, caveats }: Reading,
  here?: Here,
): { result: Result; weighed: Weighed[] } {
  const weighed = weigh(sightings, here);
  const logged = suspect(weighed, situation, here);
  const unrelated = logged.find(({ cause }) => isUnrelated(cause));
  const harmless = logged.find(({ cause }) => weighed.some((line) => line.role === 'harmless' && line.cause === cause));
  const healthy =
    unrelated?.summary ?? `No IPC fault in ${plural(lines, 'line')}.${harmless ? ` ${harmless.summary}` : ''}`;
  const judged = (suspicions: Suspicion[], unknown?: string, more: Weighed[] = []) => ({
    result: resultOf(conclude(suspicions), { emulated: here?.emulated ?? false, healthy, unknown }),
    weighed: [...weighed, ...more],
  });
  if (logged.some(({ severity }) => severity === 'error')) return judged(logged);

  const stop = endings.find((ending) => typeof ending === 'object');
  if (stop) {
    const stalls = weigh([stop], here);
    const [guess] = suspect(stalls, situation, here) as [Suspicion];
    const { summary, role } = stop.entry.signature;
    const hang: Suspicion = { ...guess, severity: role ? 'info' : 'warning', summary: `${summary}.` };
    return judged([hang, ...logged], `${summary}. ${MAY_HANG}`, stalls);
  }

  const doubt = logged.find(({ cause }) => weighed.some((line) => line.role === 'cause' && line.cause === cause));
  if (doubt && !unrelated)
    return judged(logged, `${doubt.summary} The log cannot tell. ${causeOf(doubt.cause).nextTest}`);

  const recovered = endings.every((ending) => ending === 'running');
  const failed = weighed.find((line) => line.role === 'echo' || isInterruption(line))?.role === 'echo';
  if (failed && !unrelated && !recovered) {
    return judged([...(here?.suspicions?.filter(({ severity }) => severity === 'error') ?? []), ...logged], NO_CAUSE);
  }
  return judged(
    logged,
    caveats[0] ?? (lines ? undefined : 'The log is empty. A job’s errors go to stderr: capture it too, with 2>&1.'),
  );
}
