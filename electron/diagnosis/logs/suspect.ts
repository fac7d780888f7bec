// From weighed lines to suspicions: one for each cause, the root cause first.
import type { CauseId } from '../../api/cause-ids';
import type { Confidence } from '../../api/finding';
import { groupBy } from '../../present/grouping';
import { CONFIDENCES } from '../../api/ranking';
import type { Situation, Suspicion } from '../suspicion';
import { atFault, ranksAmong } from './blame';
import { KILLED, WAS_KILLED } from './echoes';
import { candidatesOf } from './entry';
import { withHang } from './hangs';
import type { Here } from './here';
import { isDeath } from './line-kinds';
import type { Reading } from './reading';
import { sharpen } from './sharpen';
import { evidenceOf, sentenceOf, withRanks } from './summary';
import { parseTime } from './time';
import type { Weighed } from './weigh';

const MOST_EVIDENCE = 5;

/** A line that other evidence moved to one of its alternatives is at best likely. */
function confidenceOf({ entry, cause }: Weighed, hinted: boolean): Confidence {
  const { confidence = 'likely', role } = entry.signature;
  if (role === 'hint' || cause === 'unknown-error') return 'possible';
  return hinted && (confidence === 'possible' || cause !== entry.cause) ? 'likely' : confidence;
}

function severityOf({ role, entry, cause }: Weighed, hinted: boolean, { facts }: Reading): Suspicion['severity'] {
  if (role !== 'cause' || (entry.kind === 'timeout' && entry.signature.shows === 'state')) return 'info';
  if (cause === 'unknown-error' || entry.kind === 'timeout') return 'warning';
  if (entry.kind === 'doubt') return hinted ? 'error' : 'warning';
  return isOverNetwork(cause, facts.hosts) ? 'warning' : 'error';
}

/** Between hosts the data also crosses the network, which ipcscope does not judge. */
const isOverNetwork = (cause: CauseId | undefined, hosts: number) => cause === 'data-mismatch' && hosts > 1;

function situationOf(lines: Weighed[], { facts }: Reading): Situation {
  const told = lines.map(({ entry, groups }) => entry.signature.situation?.(groups) ?? {});
  const xids = told.flatMap((each) => each.xids ?? []);
  const launch = lines[0]?.first.launch;
  return Object.assign({}, facts.situation, ...told, xids.length && { xids }, launch && { launch }) as Situation;
}

function suspicionOf(lines: [Weighed, ...Weighed[]], all: Weighed[], reading: Reading): Suspicion {
  const { facts } = reading;
  const hints = [...new Set(lines.flatMap((line) => line.hints))];
  const rank = (line: Weighed) =>
    CONFIDENCES.indexOf(confidenceOf(line, hints.length > 0)) +
    (line.entry.signature.role || line.cause !== line.entry.cause ? 3 : 0);
  const [lead] = [...lines].sort((a, b) => rank(a) - rank(b)) as [Weighed];
  const cause = lead.cause as CauseId;
  const confidence = confidenceOf(lead, hints.length > 0);
  const reporters = ranksAmong(
    lines.flatMap((line) => line.writers),
    facts,
  );
  const blamed = lead.role === 'cause' || lead.role === 'unrelated' ? atFault(lead, lines, all, facts) : [];
  const { time } = lines[0].first;
  const killed = isDeath(lead) && all.some((line) => isDeath(line) && !line.excused && KILLED.test(line.text));
  const overNetwork = isOverNetwork(cause, facts.hosts);
  const happened = overNetwork
    ? `A test over ${facts.hosts} hosts found wrong values, which the network between them can cause too`
    : sentenceOf(lead);
  return {
    cause,
    severity: severityOf(lead, hints.length > 0, reading),
    confidence: overNetwork ? 'possible' : confidence,
    alternatives: confidence === 'confirmed' || cause === 'unknown-error' ? [] : candidatesOf(lead.entry),
    ranks: [...reporters, ...blamed, ...lines.flatMap((line) => (isDeath(line) ? [] : line.peers))],
    atFault: blamed,
    at: time === undefined ? undefined : parseTime(time),
    summary: withRanks(happened, blamed, lead.stopsHere ? [] : reporters),
    evidence: [...lines.slice(0, MOST_EVIDENCE), ...hints.slice(0, 2)].map(evidenceOf),
    situation: situationOf(lines, reading),
    ...(killed && { nextTest: WAS_KILLED }),
    ...(overNetwork && { nextTest: 'Run the same test on one host. If it passes there, look at the network.' }),
  };
}

export function suspect(weighed: Weighed[], reading: Reading, here?: Here): Suspicion[] {
  const troubled = weighed.some(({ role }) => role === 'cause');
  // A hint that has something to say is worth a note when nothing has gone wrong yet.
  const worthANote = ({ role, entry }: Weighed) => role !== 'context' || (!troubled && entry.signature.summary);
  const groups = ['cause', 'unrelated', 'context', 'harmless'].flatMap((role) =>
    groupBy(
      weighed.filter((line) => line.role === role && line.cause && worthANote(line)),
      (line) => (role === 'cause' ? line.cause : line.entry),
    ).map(([, lines]) => lines),
  );
  const logged = groups.map((lines) => suspicionOf(lines, weighed, reading));
  const suspicions = withHang(logged, weighed, reading).map((suspicion) => {
    const writers = groups[logged.indexOf(suspicion)]?.flatMap((line) => line.writers) ?? [];
    return here ? sharpen(suspicion, writers, here) : suspicion;
  });
  // What the log says plainly comes before a guess.
  const guess = ({ severity, confidence }: Suspicion) => (severity === 'info' ? 2 : Number(confidence === 'possible'));
  return suspicions
    .filter(
      ({ cause, severity }, index) =>
        severity === 'info' || suspicions.findIndex((each) => each.cause === cause) === index,
    )
    .sort((a, b) => guess(a) - guess(b));
}
