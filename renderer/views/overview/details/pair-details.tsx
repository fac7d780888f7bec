import type { Status } from '../../../../electron/api/status';
import { describePair, pairOf, proofsOf, transportInUse } from '../../../../electron/present/topology/facts';
import { Section } from '../../../components/panel';
import { read } from '../../../components/reading';
import { Labelled } from '../../../components/sign';
import { Facts } from '../../../components/table';
import { HandleTypes } from '../handle-types';
import { Sheet } from './sheet';

export function PairDetails({ status, a, b }: { status: Status; a: number; b: number }) {
  const { health, label, link } = describePair(status, a, b);
  const pair = pairOf(status, a, b);
  const gpus = status.gpus.filter(({ index }) => index === a || index === b);
  return (
    <Sheet
      status={status}
      title={a === b ? `Within GPU ${a}` : `GPUs ${a} and ${b}`}
      description={link}
      findings={status.findings.filter((finding) => finding.gpus.includes(a) && finding.gpus.includes(b))}
      test={{
        label: 'Test this pair',
        hint: 'Opens a CUDA context for each of two ranks.',
        request: { ranks: 2, gpus: [...new Set([a, b])], memory: 'gpu', transport: transportInUse(status, a, b) },
      }}
    >
      <Facts
        facts={{
          Health: <Labelled state={health} />,
          'Handle type': label,
          'Peer access':
            pair &&
            read(pair.p2p, ({ advertised, reason }) =>
              advertised ? 'Advertised' : `Not advertised${reason ? `: ${reason}` : ''}`,
            ),
          ...Object.fromEntries(gpus.map(({ index, name, busId }) => [`GPU ${index}`, `${name}, ${busId}`])),
        }}
      />
      <Section title="Handle types">
        <HandleTypes gpus={gpus} proofs={proofsOf(status, a, b)} pairs={a === b ? 0 : 1} />
      </Section>
    </Sheet>
  );
}
