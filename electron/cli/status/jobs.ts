import type { ExchangeSocket, Job, Rank } from '../../../native-bridge/evidence/jobs';
import { livingRanks, valueOf } from '../../../native-bridge/evidence/values';
import { formatBytes, formatDuration, plural } from '../../present/format';
import type { Status } from '../../api/status';
import { jobName, TRANSPORT_NAMES, troubleOfRank } from '../../present/topology/facts';
import { ALLOCATOR_VARIABLES } from '../../diagnosis/allocator';
import { colours } from '../colours';
import { escapeControls } from '../terminal';
import { type Cell, cell, columns } from './columns';

const MOST_COMMAND = 80;
const SHOWN_VARIABLES = ['TMPDIR', ...ALLOCATOR_VARIABLES];
const LAUNCHES: Record<Job['launch']['kind'], string> = {
  shell: '',
  systemd: 'in the unit',
  docker: 'in a container',
  compose: 'in a container',
  kubernetes: 'in a pod',
};

function socketsText(sockets: ExchangeSocket[]): string {
  const queued = sockets.reduce((sum, { queuedFds = 0 }) => sum + queuedFds, 0);
  const kinds = [...new Set(sockets.map(({ kind }) => kind))].join(', ') || 'none';
  return queued ? `${kinds} (${queued} fds queued)` : kinds;
}

function rankRow(status: Status, job: Job, rank: Rank): Cell[] {
  const { open, softLimit } = rank.fds;
  const place = Object.entries(rank.indices).filter(([, index]) => index !== undefined);
  const memory = rank.gpus[0]?.memoryBytes;
  return [
    rank.rank,
    rank.pid,
    place.map(([name, index]) => `${name.toUpperCase()}${index}`).join(' ') || '-',
    rank.gpus.map(({ gpu }) => gpu).join(',') || '-',
    memory === undefined ? '-' : formatBytes(memory),
    `${open ?? rank.fds.reason?.split(':')[0]} / ${softLimit ?? '?'}`,
    cell(rank.nvidiaFds, String),
    cell(rank.sockets, socketsText),
    rank.exitedAt === undefined
      ? (troubleOfRank(status, job, rank) ?? 'running')
      : `${rank.exit?.signal ? `killed by ${rank.exit.signal}` : `exited${rank.exit ? ` with code ${rank.exit.code}` : ''}`} ${formatDuration(Math.max(1000, status.at - rank.exitedAt))} ago`,
  ];
}

function headingOf(status: Status, job: Job): string {
  const { launch, ranks } = job;
  const living = livingRanks(job).length;
  const count = plural(ranks.length, 'rank');
  const parts = [
    living === ranks.length ? count : living ? `${living} of ${count} running` : `${count}, ended`,
    [LAUNCHES[launch.kind], launch.name].filter(Boolean).join(' '),
  ];
  return `${colours.bold(jobName(status, job))}: ${escapeControls(parts.filter(Boolean).join(', '))}`;
}

export function jobText(status: Status, job: Job): string {
  const { launcher, transport, ranks } = job;
  const command = launcher.command.join(' ').replace(/\s+/g, ' ');
  const environment = valueOf(ranks[0]?.environment) ?? {};
  const notes = {
    launcher: `pid ${launcher.pid}, ${command.length > MOST_COMMAND ? `${command.slice(0, MOST_COMMAND)}…` : command}`,
    handles: transport && `${TRANSPORT_NAMES[transport.value]}, ${transport.basis}: ${transport.evidence[0]}`,
    settings: SHOWN_VARIABLES.flatMap((name) => (name in environment ? `${name}=${environment[name]}` : [])).join(' '),
  };
  return [
    headingOf(status, job),
    ...Object.entries(notes).flatMap(([name, text]) =>
      text ? `${colours.dim(name.padEnd(8))}  ${escapeControls(text)}` : [],
    ),
    columns(
      ['rank', 'pid', 'place', 'GPU', 'memory', 'fds', 'NVIDIA fds', 'sockets', 'state'],
      ranks.map((rank) => rankRow(status, job, rank)),
    ),
  ].join('\n');
}
