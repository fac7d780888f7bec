import colours from 'picocolors';
import type { ExchangeSocket, Job, Rank } from '../../../native-bridge/evidence/jobs';
import { valueOf } from '../../../native-bridge/evidence/values';
import { formatBytes, formatDuration } from '../../api/format';
import type { Status } from '../../api/status';
import { jobName, TRANSPORT_NAMES, troubleOfRank } from '../../api/topology-facts';
import { inert } from '../terminal';
import { cell, columns } from './status-columns';

const MOST_COMMAND = 90;
const SHOWN_VARIABLES = ['TMPDIR', 'PYTORCH_CUDA_ALLOC_CONF', 'PYTORCH_ALLOC_CONF'];

function socketsText(sockets: ExchangeSocket[]): string {
  const queued = sockets.reduce((sum, { queuedFds = 0 }) => sum + queuedFds, 0);
  const kinds = [...new Set(sockets.map(({ kind }) => kind))].join(', ') || 'none';
  return queued ? `${kinds} (${queued} fds queued)` : kinds;
}

function rankRow(status: Status, job: Job, rank: Rank): (string | number)[] {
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
      : `exited ${formatDuration(Math.max(1000, status.at - rank.exitedAt))} ago`,
  ];
}

export function jobText(status: Status, job: Job): string {
  const { launcher, launch, transport, ranks } = job;
  const command = launcher.command.join(' ').replace(/\s+/g, ' ');
  const how = launch.kind === 'shell' ? '' : `, ${[launch.kind, launch.name].filter(Boolean).join(' ')}`;
  const environment = valueOf(ranks[0]?.environment) ?? {};
  const notes = [
    `launcher ${launcher.pid}${how}: ${command.length > MOST_COMMAND ? `${command.slice(0, MOST_COMMAND)}…` : command}`,
    transport && `${TRANSPORT_NAMES[transport.value]}, ${transport.basis}: ${transport.evidence[0]}`,
    SHOWN_VARIABLES.flatMap((name) => (name in environment ? `${name}=${environment[name]}` : [])).join(' '),
  ];
  return [
    `${colours.bold(jobName(status, job))} ${inert(notes.filter(Boolean).join('\n'))}`,
    columns(
      ['rank', 'pid', 'place', 'GPU', 'memory', 'fds', 'NVIDIA fds', 'sockets', 'state'],
      ranks.map((rank) => rankRow(status, job, rank)),
    ),
  ].join('\n');
}
