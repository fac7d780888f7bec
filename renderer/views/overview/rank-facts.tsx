// A rank's figures, worded once for the table and for the details.
import { formatBytes } from '../../../electron/present/format';
import type { Status } from '../../../electron/api/status';
import { TRANSPORT_NAMES, troubleOfRank } from '../../../electron/present/topology/facts';
import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { Prose } from '../../components/prose';
import { Labelled } from '../../components/sign';
import { formatClock } from '../../components/time';

const METER_WIDTH = 44;

export const indicesOf = ({ indices }: Rank): string =>
  Object.entries(indices)
    .flatMap(([kind, index]) => (index === undefined ? [] : `${kind.toUpperCase()}${index}`))
    .join(' ');

export const gpusOf = ({ gpus }: Rank): string =>
  gpus
    .map(({ gpu, memoryBytes }) => `GPU ${gpu}${memoryBytes === undefined ? '' : `, ${formatBytes(memoryBytes)}`}`)
    .join('; ') || 'None seen';

export function FdUsage({ fds: { open, softLimit, reason } }: Pick<Rank, 'fds'>) {
  if (open === null) return <span className="muted">Unknown: {reason}</span>;
  if (softLimit === null) return `${open}, limit unknown`;
  const share = Math.min(1, open / Math.max(1, softLimit));
  return (
    <span className="usage" data-tone={share >= 0.95 ? 'error' : share >= 0.8 ? 'warning' : 'info'}>
      <svg width={METER_WIDTH} height={4} aria-hidden>
        <rect width={METER_WIDTH} height={4} rx={2} />
        <rect width={Math.ceil(METER_WIDTH * share)} height={4} rx={2} />
      </svg>
      {open} of {softLimit}
    </span>
  );
}

export function RankState({ status, job, rank }: { status: Status; job: Job; rank: Rank }) {
  const trouble = troubleOfRank(status, job, rank);
  if (rank.exitedAt !== undefined) {
    const how = rank.exit && ` (${rank.exit.signal ?? `code ${rank.exit.code}`})`;
    return (
      <Labelled state={trouble ?? 'exited'}>
        Exited {formatClock(rank.exitedAt)}
        {how}
      </Labelled>
    );
  }
  return trouble ? <Labelled state={trouble} /> : <span className="muted">Running</span>;
}

export function JobTransport({ job: { transport } }: { job: Job }) {
  if (!transport) return <p className="muted small">Transport not known: no exchange has been seen yet.</p>;
  return (
    <details className="small">
      <summary>
        Transport: <strong>{TRANSPORT_NAMES[transport.value]}</strong>, {transport.basis}
      </summary>
      <ul className="bullets muted">
        {transport.evidence.map((line) => (
          <li key={line}>
            <Prose text={line} />
          </li>
        ))}
      </ul>
    </details>
  );
}
