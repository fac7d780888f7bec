import { isLiving } from '../../../native-bridge/evidence/values';
import type { Status } from '../../../electron/api/status';
import { jobName } from '../../../electron/present/topology/facts';
import type { Job } from '../../../native-bridge/evidence/jobs';
import { LinkButton } from '../../components/button';
import { Panel } from '../../components/panel';
import { Badge } from '../../components/sign';
import { Table } from '../../components/table';
import { useIsLive } from '../../state/recording';
import './jobs-panel.css';
import { FdUsage, gpusOf, indicesOf, JobTransport, RankState } from './rank-facts';
import { selection } from './state';

function JobTable({ status, job }: { status: Status; job: Job }) {
  const name = jobName(status, job);
  const ended = !isLiving(job);
  const command = job.launcher.command.join(' ');
  return (
    <div className="job">
      <div className="stack tight">
        <div className="row">
          <h3>{name}</h3>
          {ended && <Badge>Ended</Badge>}
          <Badge>{[job.launch.kind, job.launch.name?.slice(0, 40)].filter(Boolean).join(' ')}</Badge>
          <span className="muted small">launcher pid {job.launcher.pid}</span>
        </div>
        <code className="job-command" title={command}>
          {command}
        </code>
        <JobTransport job={job} />
      </div>
      <Table
        label={`Ranks of ${name}${ended ? ', ended' : ''}`}
        columns={['Rank', 'Pid', 'GPU memory', 'Open fds', 'State']}
      >
        {job.ranks.map((rank) => (
          <tr key={rank.pid}>
            <th scope="row" className="nowrap">
              <LinkButton onClick={() => selection.set({ kind: 'rank', job: job.id, pid: rank.pid })}>
                Rank {rank.rank}
              </LinkButton>{' '}
              <span className="muted small">{indicesOf(rank)}</span>
            </th>
            <td>{rank.pid}</td>
            <td>{gpusOf(rank)}</td>
            <td>
              <FdUsage fds={rank.fds} />
            </td>
            <td>
              <RankState status={status} job={job} rank={rank} />
            </td>
          </tr>
        ))}
      </Table>
    </div>
  );
}

export function JobsPanel({ status }: { status: Status }) {
  const live = useIsLive();
  return (
    <Panel title="Jobs" flush>
      {!status.jobs.some(isLiving) && (
        <p className="padded muted">
          {live
            ? 'No job is running. Start sglang, vLLM or torchrun as usual, and its ranks appear here.'
            : 'No job was running.'}
        </p>
      )}
      {status.jobs.map((job) => (
        <JobTable key={job.id} status={status} job={job} />
      ))}
    </Panel>
  );
}
