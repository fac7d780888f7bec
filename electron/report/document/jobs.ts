import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { valueOf } from '../../../native-bridge/evidence/values';
import type { Report } from '../../api/report';
import type { Status } from '../../api/status';
import { jobName, TRANSPORT_NAMES } from '../../api/topology-facts';
import { shellQuote } from '../../diagnosis/fixes/quote';
import { type Cell, code, list, literal, type Maybe, part, table, text, toned } from './blocks';
import { formatTime, groupBy, NONE, numbered, sentences, shown, verdictBadge } from './wording';

export const commandLine = ({ launcher }: Job): string => launcher.command.map((word) => shellQuote(word)).join(' ');

const rankRow = ({ rank, pid, title, gpus, fds, nvidiaFds, sockets, exitedAt }: Rank): Cell[] => [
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
  exitedAt === undefined ? 'running' : toned(`exited ${formatTime(exitedAt)}`, 'warning'),
];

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
  return part(jobName(status, job), [
    text(
      sentences(
        `Started by pid ${launcher.pid} (${launch.kind}${launch.name ? ` ${launch.name}` : ''}).`,
        transport && `Transport: ${TRANSPORT_NAMES[transport.value]}, ${transport.basis}.`,
        transport?.evidence.join(' '),
      ),
    ),
    code(commandLine(job), 'sh'),
    table(['Rank', 'Pid', 'Title', 'GPU', 'Open fds', 'NVIDIA fds', 'Sockets', 'State'], job.ranks.map(rankRow)),
    variables(job),
  ]);
}

export const jobsPart = ({ status }: Report): Maybe =>
  part('Jobs', status.jobs.length ? status.jobs.map((job) => jobPart(status, job)) : [text('No job was seen.')]);

function incidentPart(status: Status): Maybe {
  const involved = status.jobs.filter(({ id }) => status.findings.some(({ job }) => job === id));
  return part(
    formatTime(status.at),
    [
      list(status.findings.map(({ cause, summary }) => `\`${cause}\`: ${summary}`)),
      ...involved.map((job) => jobPart(status, job)),
    ],
    verdictBadge(status),
  );
}

export const incidentsPart = ({ incidents = [] }: Report): Maybe =>
  part('Raised earlier by the monitor', incidents.map(incidentPart));
