import type { Proof } from '../../../electron/api/status';
import { coverageOf } from '../../../electron/present/topology/coverage';
import { TRANSPORT_NAMES } from '../../../electron/present/topology/facts';
import type { Transport } from '../../../native-bridge/evidence/exchange';
import type { Gpu } from '../../../native-bridge/evidence/gpus';
import { read } from '../../components/reading';
import { Labelled } from '../../components/sign';
import { Table } from '../../components/table';
import { formatMoment } from '../../components/time';

/** The first GPU that does not say yes speaks for them all. */
function advertised(gpus: Gpu[], transport: Transport) {
  // A pidfd carries a POSIX fd, so it needs the same of the driver.
  const type = transport === 'pidfd' ? 'posix-fd' : transport;
  const doubt = gpus
    .map(({ cuda }) => (cuda.state === 'ok' ? cuda.value.advertised[type] : cuda))
    .find((reading) => reading.state !== 'ok' || !reading.value);
  return doubt ? read(doubt, () => 'No', true) : 'Yes';
}

function Proved({ proofs, pairs }: Omit<HandleTypesProps, 'gpus'>) {
  // What works within one GPU says nothing of a pair.
  const latestFirst = proofs.filter(({ from, to }) => !pairs || from !== to).sort((a, b) => b.at - a.at);
  const inState = (wanted: Proof['state']) => latestFirst.filter(({ state, stale }) => state === wanted && !stale);
  const proof = inState('failed')[0] ?? inState('verified')[0] ?? inState('unavailable')[0] ?? latestFirst[0];
  if (!proof) return <Labelled state="untested" />;
  const current = latestFirst.filter(({ stale }) => !stale).map(({ state }) => state);
  const partial = coverageOf(current, 2 * pairs).state === 'partial';
  const share = pairs > 0 && !proof.stale && `${inState(proof.state).length} of ${2 * pairs} directions`;
  return (
    <>
      {proof.stale || partial ? (
        <Labelled state="untested">{proof.stale ? `Stale: ${proof.stale}` : 'Verified only'}</Labelled>
      ) : (
        <Labelled state={proof.state} />
      )}
      {share && <span className="muted"> in {share}</span>}
      <div className="muted small">{formatMoment(proof.at)}</div>
    </>
  );
}

interface HandleTypesProps {
  gpus: Gpu[];
  proofs: Proof[];
  /** How many pairs there are to prove; 0 for a GPU alone. */
  pairs: number;
}

export function HandleTypes({ gpus, proofs, pairs }: HandleTypesProps) {
  return (
    <Table label="Handle types, advertised and proved" columns={['Type', 'Advertised', 'Proved by a test']}>
      {(Object.keys(TRANSPORT_NAMES) as Transport[]).map((transport) => (
        <tr key={transport}>
          <th scope="row" className="nowrap">
            {TRANSPORT_NAMES[transport]}
          </th>
          <td>{advertised(gpus, transport)}</td>
          <td>
            <Proved proofs={proofs.filter((proof) => proof.transport === transport)} pairs={pairs} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
