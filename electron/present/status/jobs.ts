// What is shown of each job and rank.
import type { ExchangeSocket, Framework, Job, Launch, Rank } from '../../../native-bridge/evidence/jobs';
import { livingRanks, valueOf } from '../../../native-bridge/evidence/values';
import type { Finding } from '../../api/finding';
import { worstTrouble } from '../../api/ranking';
import type { Status } from '../../api/status';
import { type Cell, literal, readingCell, stateCell, type Table, toned } from '../cells';
import { formatBytes, plural, TRANSPORT_NAMES } from '../format';
import { type Context, EVERYWHERE, type Fields, fieldTable, type Surface } from './fields';

const FRAMEWORKS: Record<Framework, string> = {
  sglang: 'sglang',
  vllm: 'vLLM',
  torchrun: 'torchrun',
  openmpi: 'Open MPI',
  slurm: 'Slurm',
  other: 'Process',
};

/** Numbered only where two jobs of one framework must be told apart. */
export function jobName({ jobs }: Pick<Status, 'jobs'>, job: Job): string {
  if (job.slot !== undefined) return FRAMEWORKS[job.framework] + (job.slot ? ` ${job.slot + 1}` : '');
  const alike = jobs.filter(({ framework }) => framework === job.framework).map(({ id }) => id);
  return FRAMEWORKS[job.framework] + (alike.length > 1 ? ` ${alike.indexOf(job.id) + 1}` : '');
}

const LAUNCHES: Record<Launch['kind'], string> = {
  shell: '',
  systemd: 'in the systemd unit',
  docker: 'in a container',
  compose: 'in a Compose container',
  kubernetes: 'in a pod',
};

/** What follows a job's name: "3 of 4 ranks running, in a pod, launcher pid 4000". */
export function jobSummary(job: Job): string {
  const { launch, launcher, ranks } = job;
  const living = livingRanks(job).length;
  const count = plural(ranks.length, 'rank');
  return [
    living === ranks.length ? count : living ? `${living} of ${count} running` : `${count}, ended`,
    [LAUNCHES[launch.kind], launch.name].filter(Boolean).join(' '),
    `launcher pid ${launcher.pid}`,
  ]
    .filter(Boolean)
    .join(', ');
}

export const variablesOf = ({ environment }: Rank): string[] =>
  Object.entries(valueOf(environment) ?? {}).map(([name, value]) => `${name}=${value}`);

/** The variables that most often decide whether sharing works. A rank's details and a report have all of them. */
const MAIN_VARIABLE = /^(TMPDIR|PYTORCH_(CUDA_)?ALLOC_CONF)=/;

function settingsCell({ ranks }: Job): Cell | undefined {
  const settings = [...new Set(ranks.flatMap(variablesOf))].filter((line) => MAIN_VARIABLE.test(line));
  return settings.length ? literal(settings.join(' ')) : undefined;
}

/** Its detail is the evidence, one item to a line. */
const transportCell = ({ transport }: Job): Cell =>
  transport
    ? { text: `${TRANSPORT_NAMES[transport.value]}, ${transport.basis}`, detail: transport.evidence.join('\n') }
    : toned('not known: no exchange has been seen yet', 'muted');

export const JOB_FIELDS: Fields<Context & { job: Job }> = {
  command: {
    label: 'Command',
    shownIn: ['terminal', 'window'],
    cell: ({ job }) => literal(job.launcher.command.join(' ').replace(/\s+/g, ' ')),
  },
  handles: { label: 'Transport', shownIn: EVERYWHERE, cell: ({ job }) => transportCell(job) },
  settings: { label: 'Settings', shownIn: ['terminal'], cell: ({ job }) => settingsCell(job) },
};

export const findingsOfRank = ({ findings }: Status, job: Job, rank: Rank): Finding[] =>
  findings.filter((finding) => finding.job === job.id && finding.ranks.includes(rank.rank));

/** Undefined while it runs with nothing wrong. */
export const stateOfRank = (status: Status, job: Job, rank: Rank): 'error' | 'warning' | 'exited' | undefined =>
  worstTrouble(findingsOfRank(status, job, rank)) ?? (rank.exitedAt === undefined ? undefined : 'exited');

type RankContext = Context & { job: Job; rank: Rank };

function rankStateCell({ status, job, rank, when }: RankContext): Cell {
  const state = stateOfRank(status, job, rank);
  if (!state) return toned('running', 'muted');
  if (rank.exitedAt === undefined) return stateCell(state, state);
  const { signal, code } = rank.exit ?? {};
  const how = signal ? `killed by ${signal}` : code === undefined ? 'exited' : `exited with code ${code}`;
  return stateCell(state, `${how} ${when(rank.exitedAt)}`);
}

function indicesCell({ indices }: Rank): Cell | undefined {
  const known = Object.entries(indices).filter(([, index]) => index !== undefined);
  return known.map(([kind, index]) => `${kind.toUpperCase()}${index}`).join(' ') || undefined;
}

function memoryCell({ gpus }: Rank): Cell | undefined {
  const sizes = gpus.map(({ memoryBytes }) => (memoryBytes === undefined ? '?' : formatBytes(memoryBytes)));
  return sizes.some((size) => size !== '?') ? sizes.join(', ') : undefined;
}

function fdsCell({ fds: { open, softLimit, reason } }: Rank): Cell {
  // A reason begins with its kind: "denied: …".
  const text = `${open ?? reason?.split(':')[0] ?? 'unknown'} / ${softLimit ?? '?'}`;
  if (open === null || softLimit === null) return { text, tone: 'muted', detail: reason };
  const fraction = Math.min(1, open / Math.max(1, softLimit));
  return { text, fraction, tone: fraction >= 0.95 ? 'error' : fraction >= 0.8 ? 'warning' : undefined };
}

function socketsCell(sockets: ExchangeSocket[]): Cell {
  if (!sockets.length) return toned('none', 'muted');
  const kinds = [...new Set(sockets.map(({ kind }) => kind))].join(', ');
  const queued = sockets.reduce((sum, { queuedFds = 0 }) => sum + queuedFds, 0);
  return queued ? `${kinds} (${plural(queued, 'fd')} queued)` : kinds;
}

const namespacesCell = (ids: Record<string, string>): Cell =>
  literal(
    Object.entries(ids)
      .map(([kind, id]) => (id.startsWith(kind) ? id : `${kind} ${id}`))
      .join(', '),
  );

export const RANK_FIELDS: Fields<RankContext> = {
  rank: { label: 'Rank', shownIn: EVERYWHERE, cell: ({ rank }) => String(rank.rank) },
  pid: { label: 'Pid', shownIn: EVERYWHERE, cell: ({ rank }) => String(rank.pid) },
  'inner pid': { label: 'Pid in its container', cell: ({ rank }) => rank.namespacePid?.toString() },
  title: { label: 'Title', shownIn: ['report'], cell: ({ rank }) => literal(rank.title) },
  place: { label: 'Indices', shownIn: ['terminal', 'window'], cell: ({ rank }) => indicesCell(rank) },
  GPU: {
    label: 'GPU',
    shownIn: EVERYWHERE,
    cell: ({ rank }) => rank.gpus.map(({ gpu }) => gpu).join(', ') || toned('none seen', 'muted'),
  },
  memory: { label: 'GPU memory', shownIn: EVERYWHERE, cell: ({ rank }) => memoryCell(rank) },
  fds: { label: 'Open fds', shownIn: EVERYWHERE, cell: ({ rank }) => fdsCell(rank) },
  'hard limit': {
    label: 'Hard limit',
    shownIn: ['report'],
    cell: ({ rank }) => rank.fds.hardLimit?.toString() ?? toned('unknown', 'muted'),
  },
  'NVIDIA fds': {
    label: 'NVIDIA fds',
    shownIn: ['terminal', 'report'],
    cell: ({ rank }) => readingCell(rank.nvidiaFds),
  },
  sockets: {
    label: 'Sockets',
    shownIn: ['terminal', 'report'],
    cell: ({ rank }) => readingCell(rank.sockets, socketsCell),
  },
  state: { label: 'State', shownIn: EVERYWHERE, cell: rankStateCell },
  namespaces: { label: 'Namespaces', cell: ({ rank }) => readingCell(rank.namespaces, namespacesCell) },
  logs: {
    label: 'Log files',
    cell: ({ rank }) => rank.logFiles.join(', ') || toned('none: its output goes to no regular file', 'muted'),
  },
};

export function rankTable(context: Context, job: Job, surface: Surface): Table {
  const subjects = job.ranks.map((rank) => ({ ...context, job, rank }));
  return fieldTable(RANK_FIELDS, subjects, surface);
}

export const socketTable = ({ sockets }: Rank): Table => ({
  head: ['Kind', 'Path', 'Queued fds'],
  rows: (valueOf(sockets) ?? []).map(({ kind, path, queuedFds }) => [
    kind,
    literal(path),
    queuedFds?.toString() ?? toned('unknown', 'muted'),
  ]),
});
