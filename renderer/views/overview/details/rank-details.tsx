import type { Status } from '../../../../electron/api/status';
import { findingsOfRank, jobName, TRANSPORT_NAMES } from '../../../../electron/present/topology/facts';
import type { ExchangeSocket, Job, Rank } from '../../../../native-bridge/evidence/jobs';
import { Section } from '../../../components/panel';
import { CodeBlock } from '../../../components/prose';
import { read } from '../../../components/reading';
import { Facts, Table } from '../../../components/table';
import { FdUsage, gpusOf, indicesOf, JobTransport, RankState } from '../rank-facts';
import { Sheet } from './sheet';

function Sockets({ sockets }: { sockets: ExchangeSocket[] }) {
  if (!sockets.length) return <p className="muted">None open now.</p>;
  return (
    <Table label="Exchange sockets" columns={['Kind', 'Path', 'Queued fds']}>
      {sockets.map(({ kind, path, queuedFds }, index) => (
        <tr key={index}>
          <td className="nowrap">{kind}</td>
          <td>
            <code>{path}</code>
          </td>
          <td>{queuedFds ?? 'Unknown'}</td>
        </tr>
      ))}
    </Table>
  );
}

function Variables({ variables }: { variables: Record<string, string> }) {
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  if (!lines.length) return <p className="muted">TMPDIR and the allocator’s settings are at their defaults.</p>;
  return <CodeBlock text={lines.join('\n')} copyLabel="Copy variables" />;
}

export function RankDetails({ status, job, rank }: { status: Status; job: Job; rank: Rank }) {
  const { pid, namespacePid, exitedAt, exit, fds } = rank;
  const used = job.transport?.value;
  // With no GPU the test falls back to host memory, which only fds can share.
  const transport = status.gpus.length || used === 'posix-fd' || used === 'pidfd' ? used : undefined;
  const test = {
    label: 'Test like this rank',
    hint: `An exchange under its limits and environment${transport ? `, over ${TRANSPORT_NAMES[transport]}` : ''}.`,
    request: { like: pid, transport },
  };
  return (
    <Sheet
      status={status}
      title={`Rank ${rank.rank} of ${jobName(status, job)}`}
      description={exitedAt === undefined ? rank.title : `${rank.title}, as last seen`}
      findings={findingsOfRank(status, job, rank)}
      test={exitedAt === undefined ? test : undefined}
    >
      <Facts
        facts={{
          State: <RankState status={status} job={job} rank={rank} />,
          'Ended by': exit && (exit.signal ?? `exit code ${exit.code}`),
          Pid: namespacePid === undefined ? pid : `${pid} (${namespacePid} in its container)`,
          Indices: indicesOf(rank) || undefined,
          'GPU memory': gpusOf(rank),
          'Open fds': <FdUsage fds={fds} />,
          'Hard limit': fds.hardLimit ?? 'Unknown',
          'NVIDIA fds': read(rank.nvidiaFds),
          Namespaces: read(rank.namespaces, (ids) =>
            Object.entries(ids).map(([kind, id]) => (
              <div key={kind}>
                <code>{id.startsWith(kind) ? id : `${kind} ${id}`}</code>
              </div>
            )),
          ),
          'Log files': rank.logFiles.join(', ') || 'None: its output goes to no regular file',
        }}
      />
      <JobTransport job={job} />
      <Section title="Exchange sockets">
        {read(rank.sockets, (sockets) => (
          <Sockets sockets={sockets} />
        ))}
      </Section>
      <Section title="Environment">
        {read(rank.environment, (variables) => (
          <Variables variables={variables} />
        ))}
      </Section>
    </Sheet>
  );
}
