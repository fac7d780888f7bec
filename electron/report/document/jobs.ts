import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { isLiving, valueOf } from '../../../native-bridge/evidence/values';
import type { Finding } from '../../api/finding';
import { subjectWords } from '../../present/findings';
import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import type { Status } from '../../api/status';
import { jobName, TRANSPORT_NAMES } from '../../present/topology/facts';
import { shellCommand } from '../../diagnosis/fixes/quote';
import { code, list, type Maybe, part, table, text } from '../../present/blocks';
import { type Cell, literal, toned } from '../../present/cells';
import { formatTime, NONE, numbered, sentences, shown, verdictBadge } from './wording';

/** A launcher that has set its title has one word left, with all the others in it. */
export const commandLine = ({ launcher: { command } }: Job): string =>
  shellCommand(command.length === 1 ? command.join().split(' ') : command);

const endingOf = (exit: Rank['exit']): string => (exit ? ` (${exit.signal ?? `code ${exit.code}`})` : '');

const rankRow = ({ rank, pid, title, gpus, fds, nvidiaFds, sockets, exitedAt, exit }: Rank): Cell[] => [
  String(rank),
  String(pid),
  literal(title),
  gpus.map(({ gpu }) => gpu).join(', ') || NONE,
  fds.open === null
    ? toned('unknown', 'muted')
    : `${fds.open} of ${fds.softLimit ?? '?'} (hard ${fds.hardLimit ?? '?'})`,
  shown(nvidiaFds, String),
  shown(
    sockets,
    (all) =>
      all.map(({ kind, queuedFds }) => (queuedFds ? `${kind} (${queuedFds} fds queued)` : kind)).join(', ') || NONE,
  ),
  exitedAt === undefined ? 'running' : toned(`exited${endingOf(exit)} at ${formatTime(exitedAt)}`, 'warning'),
];

const rankTable = ({ ranks }: Job): Maybe =>
  table(['Rank', 'Pid', 'Title', 'GPU', 'Open fds', 'NVIDIA fds', 'Sockets', 'State'], ranks.map(rankRow));

const variablesOf = ({ environment }: Rank): string =>
  Object.entries(valueOf(environment) ?? {})
    .map(([name, value]) => `${name}=${value}`)
    .join('\n');

function variables({ ranks }: Job): Maybe {
  const groups = groupBy(ranks, variablesOf).filter(([lines]) => lines);
  const numbers = (alike: Rank[]) => alike.map(({ rank }) => rank);
  return code(
    groups.map(([lines, alike]) => `# Variables of ${numbered('rank', numbers(alike))}\n${lines}`).join('\n'),
  );
}

function jobPart(status: Status, job: Job): Maybe {
  const { launch, launcher, transport } = job;
  return part(`${jobName(status, job)}${isLiving(job) ? '' : ' (ended)'}`, [
    text(
      sentences(
        `Launcher: pid ${launcher.pid}, under ${launch.kind === 'shell' ? 'a shell' : launch.kind}${launch.name ? ` (${launch.name})` : ''}.`,
        transport && `Transport: ${TRANSPORT_NAMES[transport.value]}, ${transport.basis}.`,
      ),
    ),
    list(transport?.evidence ?? []),
    code(commandLine(job), 'sh'),
    rankTable(job),
    variables(job),
  ]);
}

export const jobsPart = ({ status }: Report): Maybe =>
  part('Jobs', status.jobs.length ? status.jobs.map((job) => jobPart(status, job)) : [text('No job was seen.')]);

function findingLine(finding: Finding): string {
  const subject = subjectWords(finding).join(', ');
  return `\`${finding.cause}\`${subject && ` (${subject})`}: ${finding.summary}`;
}

/** `told` are the jobs that the report has described already. */
function incidentPart(status: Status, told: Set<string>): Maybe {
  const involved = status.jobs.filter(({ id }) => status.findings.some(({ job }) => job === id));
  return part(
    formatTime(status.at),
    [
      ...status.findings.flatMap((finding) => [text(findingLine(finding)), list(finding.evidence)]),
      ...involved.map((job) => (told.has(job.id) ? rankTable(job) : (told.add(job.id), jobPart(status, job)))),
    ],
    verdictBadge(status),
  );
}

export function incidentsPart({ status, incidents = [] }: Report): Maybe {
  const told = new Set(status.jobs.map(({ id }) => id));
  return part(
    'Raised earlier by the monitor',
    incidents.map((incident) => incidentPart(incident, told)),
  );
}
