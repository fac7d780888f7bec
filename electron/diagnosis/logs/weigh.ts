// Decides what each line is: a cause, an echo of one, or beside the point.
import type { CauseId } from '../../api/cause-ids';
import type { LogEvent } from '../../api/logs';
import { CONFIDENCES } from '../../api/ranking';
import { isUnrelated, OTHER_EXCEPTION } from './catalogue';
import type { Here } from './here';
import type { Sighting } from './sightings';
import { inOrderOfTime } from './time';

export interface Weighed extends Sighting {
  role: LogEvent['role'];
  /** Its signature's cause, or the alternative that other evidence favours. */
  cause?: CauseId;
  /** The lines that bear that cause out. */
  hints: Sighting[];
}

const LOST_CONNECTION = /(closed|reset) by (remote )?peer|Connection was likely closed|Broken pipe/i;

const sureness = ({ entry }: Sighting) => entry.signature.confidence ?? 'likely';
const surestFirst = (a: Sighting, b: Sighting) => CONFIDENCES.indexOf(sureness(a)) - CONFIDENCES.indexOf(sureness(b));
const kindOf = ({ entry }: Sighting) => entry.signature.role;
const alternativesOf = ({ entry }: Sighting) => entry.signature.alternatives ?? [];
const fitsPeerDied = (sighting: Sighting) => [sighting.entry.cause, ...alternativesOf(sighting)].includes('peer-died');
const isFault = (sighting: Sighting) =>
  !!sighting.entry.cause && !isUnrelated(sighting.entry.cause) && !isHarmless(sighting) && kindOf(sighting) !== 'hint';

export const isHarmless = ({ entry, survived }: Pick<Sighting, 'entry' | 'survived'>): boolean =>
  survived ?? entry.cause === 'harmless-fallback';
/** Someone stopped the job, so what it prints from then on is no failure. */
export const isInterruption = ({ entry }: Sighting): boolean =>
  entry.cause === 'not-ipc' && entry.signature.role === 'hint';

/** What comes after a symptom may be its result, as when the launcher kills the ranks that are left. */
const hintsOf = (cause: CauseId | undefined, sighting: Sighting, all: Sighting[]) =>
  (kindOf(sighting) === 'symptom' ? all.slice(0, all.indexOf(sighting)) : all).filter(
    ({ entry }) => cause && cause === (entry.signature.role === 'hint' ? entry.cause : entry.signature.favours),
  );

/** Where a line fits several causes, the one that the rest of the log or the machine bears out. */
function favoured(sighting: Sighting, all: Sighting[], here?: Here): CauseId | undefined {
  const own = sighting.entry.cause;
  if (!own || sureness(sighting) === 'confirmed' || !isFault(sighting)) return own;
  const seenHere = (cause: CauseId) =>
    here?.suspicions?.some((each) => each.cause === cause && each.severity !== 'info');
  const outweighs = (other: Sighting) =>
    !kindOf(other) && (surestFirst(other, sighting) < 0 || !alternativesOf(other).includes(own));
  const saidElsewhere = (cause: CauseId) =>
    hintsOf(cause, sighting, all).length > 0 ||
    all.some(
      (other) =>
        other.entry.cause === cause &&
        isFault(other) &&
        (cause === own ? sureness(other) === 'confirmed' : outweighs(other)),
    );
  const notCleared = (cause: CauseId) => sureness(sighting) === 'possible' && !here?.cleared?.includes(cause);
  const candidates = [own, ...alternativesOf(sighting)];
  return candidates.find(seenHere) ?? candidates.find(saidElsewhere) ?? candidates.find(notCleared) ?? own;
}

/** Whether a symptom follows from an earlier line that is not about sharing memory. */
function follows(symptom: Sighting, earlier: Sighting): boolean {
  const { cause, signature } = earlier.entry;
  if (symptom.entry.cause === 'producer-exited') {
    return isInterruption(earlier) || (!isHarmless(earlier) && signature.role !== 'hint');
  }

  return (
    isUnrelated(cause) &&
    !signature.role &&
    !signature.favours &&
    (fitsPeerDied(symptom) || kindOf(symptom) === 'doubt')
  );
}

const showsLostPeer = (sighting: Sighting) =>
  kindOf(sighting) === 'symptom' && (fitsPeerDied(sighting) || LOST_CONNECTION.test(sighting.text));

/** An exception that no signature knows, of one rank, after which another found that it had lost a peer. */
function firstToRaise(all: Sighting[]): Sighting | undefined {
  const lossAt = all.findIndex(showsLostPeer);
  const survivor = all[lossAt]?.first.rank;
  if (survivor === undefined) return undefined;
  return all
    .slice(0, lossAt)
    .find(({ entry, first }) => entry === OTHER_EXCEPTION && (first.rank ?? survivor) !== survivor);
}

/** The sightings in order of time, each with its role. */
export function weigh(unordered: Sighting[], here?: Here): Weighed[] {
  const all = inOrderOfTime(unordered);
  const causes = new Map(all.map((sighting) => [sighting, favoured(sighting, all, here)]));
  const faults = all.filter(isFault);

  // A symptom stands for the fault only when nothing explains it; of several, the surest and then the first.
  const explained = (symptom: Sighting) => all.slice(0, all.indexOf(symptom)).some((each) => follows(symptom, each));
  const firm = faults.filter((fault) => !kindOf(fault));
  const symptoms = faults.filter((fault) => kindOf(fault) && !explained(fault));
  const standing = firm.length ? firm : symptoms.sort(surestFirst).slice(0, 1);
  const found = new Set(standing.map((fault) => causes.get(fault)));
  const unrelated = all.filter((each) => isUnrelated(each.entry.cause) && kindOf(each) !== 'hint');
  const raised = firm.length ? undefined : firstToRaise(all);
  const mainUnrelated =
    unrelated.find((each) => !kindOf(each)) ??
    raised ??
    unrelated.find((each) => sureness(each) !== 'possible') ??
    unrelated[0];

  const roleOf = (sighting: Sighting): Weighed['role'] => {
    const cause = causes.get(sighting);
    if (kindOf(sighting) === 'hint') return 'context';
    if (isHarmless(sighting)) return 'harmless';
    if (!isUnrelated(cause)) return cause && found.has(cause) ? 'cause' : 'echo';
    return !kindOf(sighting) || (sighting === mainUnrelated && (!found.size || sighting === raised))
      ? 'unrelated'
      : 'echo';
  };
  return all.map((sighting) => {
    const role = roleOf(sighting);
    const cause = role === 'echo' ? undefined : causes.get(sighting);
    return { ...sighting, role, cause, hints: role === 'cause' ? hintsOf(cause, sighting, all) : [] };
  });
}
