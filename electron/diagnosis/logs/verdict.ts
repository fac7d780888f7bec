// What a whole log comes to, including when it cannot tell.
import type { JobOutcome, Result } from '../../api/finding';
import { plural } from '../../present/format';
import { wasStopped } from '../../api/run';
import { conclude, resultOf } from '../conclude';
import { causeOf } from '../registry';
import type { Suspicion } from '../suspicion';
import type { Here } from './here';
import { outcomeOf } from './outcome';
import type { Reading } from './reading';
import { quote } from './summary';
import { suspect } from './suspect';
import { weigh, type Weighed } from './weigh';

interface Extent {
  lines: number;
  /** Why a source could not be read in full. */
  caveats: string[];
}

const EMPTY = 'The log is empty. A job’s errors go to stderr: capture it too, with 2>&1.';
const MAY_HANG =
  'If the job has stalled there, the log cannot tell why: `ipcscope doctor` can, by a test exchange on every GPU pair.';
const UNPROVED = 'It does not show that the job worked.';

/** Whether an error says why the job ended. A bare timeout does not, and is how a hang often ends. */
function givesReason({ role, excused, text, entry: { kind, signature } }: Weighed): boolean {
  if ((role !== 'cause' && role !== 'unrelated') || excused || kind === 'vague') return false;
  if (kind === 'timeout') return signature.shows === 'wait';
  if (kind === 'echo') return (signature.shows ?? signature.role) !== undefined;
  return kind !== 'unknown' || !/timed? ?out/i.test(text);
}

/** Where the log stops counts only if no error gives a reason. */
function weighWithEnding(reading: Reading, here?: Here): Weighed[] {
  const weighed = weigh(reading, here);
  const { exit } = here ?? {};
  const endedByItself = exit && !wasStopped(exit) && !weighed.some(({ entry }) => entry.kind === 'timeout');
  if (!reading.stall || endedByItself || weighed.some(givesReason)) return weighed;
  const [stall] = weigh({ ...reading, sightings: [reading.stall] }, here) as [Weighed];
  const rest = weighed.map((line): Weighed =>
    line.role === 'cause' ? { ...line, role: 'echo', cause: undefined } : line,
  );
  return [...rest, { ...stall, stopsHere: true }];
}

/** An error of the machine may be what the log leaves unexplained. A rank's death explains no error of its own. */
function withMachine(logged: Suspicion[], weighed: Weighed[], here?: Here): Suspicion[] {
  const root = weighed.find(({ cause }) => cause === 'unknown-error');
  const onlyEchoes = root?.entry.kind === 'echo';
  const seen = here?.suspicions?.filter(
    ({ severity, cause }) => root && severity === 'error' && (onlyEchoes || cause !== 'peer-died'),
  );
  if (!seen?.length) return logged;
  return [...seen, ...logged.filter(({ cause }) => !onlyEchoes || cause !== 'unknown-error')];
}

function healthySummary(weighed: Weighed[], logged: Suspicion[], outcome: JobOutcome, lines: number): string {
  const of = (role: Weighed['role']) =>
    logged.find(({ cause }) => weighed.some((line) => line.role === role && line.cause === cause))?.summary;
  const passed = weighed.find(({ role, cause, raised }) => role === 'harmless' && !cause && raised);
  const notes = [
    outcome === 'unknown' && UNPROVED,
    of('harmless'),
    passed && `The job went on after ${quote(passed)}.`,
  ];
  return of('unrelated') ?? [`No IPC fault in ${plural(lines, 'line')}.`, ...notes].filter(Boolean).join(' ');
}

export function judgeLog(
  reading: Reading,
  { lines, caveats }: Extent,
  here?: Here,
): { result: Result; outcome: JobOutcome; weighed: Weighed[] } {
  const weighed = weighWithEnding(reading, here);
  const logged = suspect(weighed, reading, here);
  const outcome = outcomeOf(weighed, logged, reading);

  const stop = weighed.find(({ stopsHere }) => stopsHere);
  const open = logged.find(({ severity, cause }) => severity === 'warning' || cause === stop?.cause);
  const nextTest =
    open &&
    (stop?.cause === open.cause && !open.atFault?.length ? MAY_HANG : (open.nextTest ?? causeOf(open.cause).nextTest));
  const unknown = open ? `${open.summary} ${nextTest}` : (caveats[0] ?? (lines ? undefined : EMPTY));
  const result = resultOf(conclude(withMachine(logged, weighed, here)), {
    emulated: here?.emulated ?? false,
    healthy: healthySummary(weighed, logged, outcome, lines),
    unknown,
  });
  return { result, outcome, weighed };
}
