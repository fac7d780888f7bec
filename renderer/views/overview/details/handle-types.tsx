import type { Proof } from '../../../../electron/api/status';
import { TRANSPORT_NAMES } from '../../../../electron/api/topology-facts';
import type { Transport } from '../../../../native-bridge/evidence/exchange';
import type { Gpu } from '../../../../native-bridge/evidence/gpus';
import { Section } from '../../../components/panel';
import { read } from '../../../components/reading';
import { Labelled } from '../../../components/sign';
import { Table } from '../../../components/table';
import { formatMoment } from '../../../components/time';

/** The first GPU that does not say yes speaks for them all. */
function advertised(gpus: Gpu[], transport: Transport) {
  // A pidfd carries a POSIX fd, so it needs the same of the driver.
  const type = transport === 'pidfd' ? 'posix-fd' : transport;
  const doubt = gpus
    .map(({ cuda }) => (cuda.state === 'ok' ? cuda.value.advertised[type] : cuda))
    .find((reading) => reading.state !== 'ok' || !reading.value);
  return doubt ? read(doubt, () => 'No', true) : 'Yes';
}

function Proved({ proofs }: { proofs: Proof[] }) {
  const latestFirst = [...proofs].sort((a, b) => b.at - a.at);
  const fresh = latestFirst.filter(({ stale }) => !stale);
  const inState = (wanted: Proof['state']) => fresh.filter(({ state }) => state === wanted);
  const proof = inState('failed')[0] ?? inState('verified')[0] ?? fresh[0] ?? latestFirst[0];
  if (!proof) return <Labelled state="untested" />;
  const alike = inState(proof.state).length;
  return (
    <>
      {proof.stale ? <Labelled state="untested">Stale: {proof.stale}</Labelled> : <Labelled state={proof.state} />}
      {alike < fresh.length && ` in ${alike} of ${fresh.length} directions`}
      <div className="muted small">{formatMoment(proof.at)}</div>
    </>
  );
}

export function HandleTypes({ gpus, proofs }: { gpus: Gpu[]; proofs: Proof[] }) {
  return (
    <Section title="Handle types">
      <Table label="Handle types" columns={['Type', 'Advertised', 'Proved by a test']}>
        {(Object.keys(TRANSPORT_NAMES) as Transport[]).map((transport) => (
          <tr key={transport}>
            <th scope="row">{TRANSPORT_NAMES[transport]}</th>
            <td>{advertised(gpus, transport)}</td>
            <td>
              <Proved proofs={proofs.filter((proof) => proof.transport === transport)} />
            </td>
          </tr>
        ))}
      </Table>
    </Section>
  );
}
