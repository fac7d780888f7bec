// From weighed lines to suspicions: one for each cause, the root cause first.
import type { CauseId } from '../../api/cause-ids';
import type { Confidence } from '../../api/finding';
import { CONFIDENCES } from '../../api/ranking';
import { causeOf } from '../registry';
import type { Situation, Suspicion } from '../suspicion';
import { isUnrelated, OTHER_EXCEPTION } from './catalogue';
import type { Here } from './here';
import { sharpen } from './sharpen';
import { ranksOf, type Sighting } from './sightings';
import { parseTime } from './time';
import type { Weighed } from './weigh';

const MOST_EVIDENCE = 5;

function evidenceOf({ first: { source, line, time }, text, count }: Sighting): string {
  const notes = [time, count > 1 && `${count} times`].filter(Boolean).join(', ');
  return `${source}:${line}${notes && ` (${notes})`}: ${text}`;
}

function sentenceOf({ entry, cause, text, survived }: Weighed): string {
  if (entry === OTHER_EXCEPTION)
    return `The error is no known fault of memory sharing: ${text.slice(0, 160).replace(/\.$/, '')}`;
  const sentence = (cause === entry.cause && entry.signature.summary) || causeOf(cause as CauseId).title;
  if (survived) return `${sentence}; the job went on another way`;
  return isUnrelated(cause) ? `Not an IPC fault. ${sentence}` : sentence;
}

function whoOf(reporters: number[], peers: number[]): string {
  const list = (ranks: number[]) =>
    ranks.length > 8 ? `${ranks.length} ranks` : `rank${ranks.length > 1 ? 's' : ''} ${ranks.join(', ')}`;
  const parts = [reporters.length && `reported by ${list(reporters)}`, peers.length && `about ${list(peers)}`].filter(
    Boolean,
  );
  return parts.length ? ` (${parts.join(', ')})` : '';
}

/** A line that other evidence moved to one of its alternatives is at best likely. */
function confidenceOf({ entry, cause }: Weighed, hinted: boolean): Confidence {
  const { confidence = 'likely', role } = entry.signature;
  if (role === 'hint') return 'possible';
  return hinted && (confidence === 'possible' || cause !== entry.cause) ? 'likely' : confidence;
}

function suspicionOf(lines: Weighed[], situation: Situation, here?: Here): Suspicion {
  const hints = [...new Set(lines.flatMap((line) => line.hints))];
  const rank = (line: Weighed) =>
    CONFIDENCES.indexOf(confidenceOf(line, hints.length > 0)) +
    (line.entry.signature.role || line.cause !== line.entry.cause ? 3 : 0);
  const [lead] = [...lines].sort((a, b) => rank(a) - rank(b)) as [Weighed];
  const { entry, first } = lead;
  const confidence = confidenceOf(lead, hints.length > 0);
  const writers = lines.flatMap((line) => line.writers);
  const reporters = ranksOf(writers);
  const peers = [...new Set(lines.flatMap((line) => line.peers))];
  const { time } = (lines[0] as Weighed).first;
  const suspicion: Suspicion = {
    cause: lead.cause as CauseId,
    severity: lead.role === 'cause' && (entry.signature.role !== 'doubt' || hints.length) ? 'error' : 'info',
    confidence,
    alternatives:
      confidence === 'confirmed'
        ? []
        : [entry.cause as CauseId, ...(entry.signature.alternatives ?? [])].filter((cause) => cause !== lead.cause),
    ranks: [...reporters, ...peers],
    at: time === undefined ? undefined : parseTime(time),
    summary: `${sentenceOf(lead)}${whoOf(reporters, peers)}.`,
    evidence: [...lines.slice(0, MOST_EVIDENCE), ...hints.slice(0, 2)].map(evidenceOf),
    situation: { ...situation, ...(first.launch && { launch: first.launch }) },
  };
  return here ? sharpen(suspicion, writers, peers, here) : suspicion;
}

/** `situation` is what the log itself tells of the job. */
export function suspect(weighed: Weighed[], situation: Situation, here?: Here): Suspicion[] {
  const isHint = (line: Weighed) => line.role === 'context';
  const found = new Set(weighed.filter(({ role }) => role === 'cause').map(({ cause }) => cause));
  const groups = new Map<unknown, Weighed[]>();
  for (const role of ['cause', 'unrelated', 'context', 'harmless']) {
    for (const line of weighed.filter((each) => each.role === role)) {
      // A hint that has something to say is worth a note when nothing has gone wrong yet.
      if (isHint(line) && (found.size > 0 || !line.entry.signature.summary)) continue;
      const key = role === 'cause' ? line.cause : line.entry;
      groups.set(key, [...(groups.get(key) ?? []), line]);
    }
  }
  const suspicions = [...groups.values()].map((lines) => suspicionOf(lines, situation, here));
  // A guess does not lead a finding that the log makes plain.
  const guess = ({ severity, confidence }: Suspicion) => (severity === 'info' ? 2 : Number(confidence === 'possible'));
  return suspicions
    .filter(
      ({ cause, severity }, index) =>
        severity === 'info' || suspicions.findIndex((each) => each.cause === cause) === index,
    )
    .sort((a, b) => guess(a) - guess(b));
}
