// Decides what each line is: a cause, an echo of one, or beside the point.
import type { CauseId } from '../../api/cause-ids';
import type { LogEvent } from '../../api/logs';
import type { Here } from './here';
import type { Sighting } from './sightings';

export interface Weighed extends Sighting {
  role: LogEvent['role'];
  /** Its signature's cause, or the alternative that other evidence favours. */
  cause?: CauseId;
}

const sureness = ({ entry }: Sighting) =>
  ['possible', 'likely', 'confirmed'].indexOf(entry.signature.confidence ?? 'likely');
const kindOf = ({ entry }: Sighting) => entry.signature.role;
const alternativesOf = ({ entry }: Sighting) => entry.signature.alternatives ?? [];
const isFault = (sighting: Sighting) =>
  ![undefined, 'harmless-fallback', 'not-ipc'].includes(sighting.entry.cause) && kindOf(sighting) !== 'hint';

/** Where a line fits several causes, the one that the rest of the log or the machine bears out. */
function favoured(sighting: Sighting, all: Sighting[], here?: Here): CauseId | undefined {
  const own = sighting.entry.cause;
  if (!own || sureness(sighting) === 2) return own;
  const seenHere = (cause: CauseId) =>
    here?.suspicions?.some((each) => each.cause === cause && each.severity !== 'info');
  const outweighs = (other: Sighting) =>
    !kindOf(other) && (sureness(other) > sureness(sighting) || !alternativesOf(other).includes(own));
  const saidElsewhere = (cause: CauseId) =>
    all.some(
      (other) =>
        other.entry.cause === cause &&
        (kindOf(other) === 'hint' || (cause === own ? sureness(other) === 2 : outweighs(other))),
    );
  const notCleared = (cause: CauseId) => sureness(sighting) === 0 && !here?.cleared?.includes(cause);
  const candidates = [own, ...alternativesOf(sighting)];
  return candidates.find(seenHere) ?? candidates.find(saidElsewhere) ?? candidates.find(notCleared) ?? own;
}

function inOrderOfTime(sightings: Sighting[]): Sighting[] {
  const timed = sightings
    .filter(({ moment }) => moment !== undefined)
    .sort((a, b) => Number(a.moment) - Number(b.moment));
  // Those without a time keep their places.
  return sightings.map((sighting) => (sighting.moment === undefined ? sighting : (timed.shift() as Sighting)));
}

/** The sightings in order of time, each with its role. */
export function weigh(unordered: Sighting[], here?: Here): Weighed[] {
  const all = inOrderOfTime(unordered);
  const causes = new Map(all.map((sighting) => [sighting, favoured(sighting, all, here)]));
  const faults = all.filter(isFault);

  // A symptom stands for the fault only when nothing explains it; of several, the surest and then the first.
  const explained = (symptom: Sighting) =>
    all
      .slice(0, all.indexOf(symptom))
      .some((earlier) =>
        symptom.entry.cause === 'producer-exited'
          ? earlier.entry.cause !== 'harmless-fallback' && kindOf(earlier) !== 'hint'
          : earlier.entry.cause === 'not-ipc' && !kindOf(earlier),
      );
  const firm = faults.filter((fault) => !kindOf(fault));
  const symptoms = faults.filter((fault) => kindOf(fault) && !explained(fault));
  const standing = firm.length ? firm : symptoms.sort((a, b) => sureness(b) - sureness(a)).slice(0, 1);
  const found = new Set(standing.map((fault) => causes.get(fault)));
  const unrelated = all.filter(({ entry }) => entry.cause === 'not-ipc');
  const mainUnrelated =
    unrelated.find((each) => !kindOf(each)) ?? unrelated.find((each) => sureness(each) > 0) ?? unrelated[0];

  const roleOf = (sighting: Sighting): Weighed['role'] => {
    const cause = causes.get(sighting);
    if (kindOf(sighting) === 'hint') return 'context';
    if (cause === 'harmless-fallback') return 'harmless';
    if (cause !== 'not-ipc') return cause && found.has(cause) ? 'cause' : 'echo';
    return !kindOf(sighting) || (!found.size && sighting === mainUnrelated) ? 'unrelated' : 'echo';
  };
  return all.map((sighting) => {
    const role = roleOf(sighting);
    return { ...sighting, role, cause: role === 'echo' ? undefined : causes.get(sighting) };
  });
}
