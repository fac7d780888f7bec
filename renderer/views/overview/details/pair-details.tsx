import type { Status } from '../../../../electron/api/status';
import { type Cell, readingCell, stateCell } from '../../../../electron/present/cells';
import { pairScope } from '../../../../electron/present/status/handle-types';
import {
  describePair,
  HEALTH_WORDS,
  pairName,
  pairOf,
  transportInUse,
} from '../../../../electron/present/status/pairs';
import { Section } from '../../../components/panel';
import { FieldList, HandleTypes } from '../fields';
import { Sheet } from './sheet';

export function PairDetails({ status, a, b }: { status: Status; a: number; b: number }) {
  const { health, label, link } = describePair(status, a, b);
  const pair = pairOf(status, a, b);
  const scope = pairScope(status, a, b);
  const fields: [string, Cell][] = [
    ['Health', stateCell(health, HEALTH_WORDS[health])],
    ['Handle type', label],
    ...scope.gpus.map(({ index, name, busId }): [string, Cell] => [`GPU ${index}`, `${name}, ${busId}`]),
  ];
  if (pair) {
    const access = readingCell(pair.p2p, ({ advertised, reason }) =>
      advertised ? 'Advertised' : `Not advertised${reason ? `: ${reason}` : ''}`,
    );
    fields.push(['Peer access', access]);
  }
  return (
    <Sheet
      status={status}
      title={pairName(a, b)}
      description={link}
      findings={status.findings.filter((finding) => finding.gpus.includes(a) && finding.gpus.includes(b))}
      test={{
        label: 'Test this pair',
        hint: 'Opens a CUDA context for each of two ranks.',
        request: { ranks: 2, gpus: [...new Set([a, b])], memory: 'gpu', transport: transportInUse(status, a, b) },
      }}
    >
      <FieldList fields={fields} />
      <Section title="Handle types">
        <HandleTypes status={status} scope={scope} />
      </Section>
    </Sheet>
  );
}
