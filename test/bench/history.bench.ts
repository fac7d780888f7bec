import { mkdtempSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openHistory } from '../../electron/history/history';
import { AT, sampleDoctor, sampleSnapshot } from '../support/sample-runs';
import { type Row, sideBySide } from './harness';

async function historyOf(runs) {
  const history = openHistory({ XDG_STATE_HOME: mkdtempSync(join(dirname(process.env.XDG_STATE_HOME), 'runs-')) });
  for (let n = 0; n < runs; n++) await history.keep(sampleDoctor({ at: AT + n }));
  return history;
}

const timed = (work) => async () => {
  const start = performance.now();
  await work();
  return performance.now() - start;
};

export default async function measure(): Promise<Row[]> {
  const [short, long] = [await historyOf(20), await historyOf(200)];
  const { few, many, proofs } = await sideBySide(
    { few: timed(short.list), many: timed(long.list), proofs: timed(() => long.proofs(sampleSnapshot())) },
    21,
  );
  return [
    {
      work: 'listing 200 kept runs',
      ours: `${many.toFixed(1)} ms`,
      against: `${few.toFixed(1)} ms for 20`,
      ratio: many / few,
      goal: 'at most about 10×',
      met: many / few <= 12,
    },
    { work: 'proofs from 200 kept runs, as asked at each sample', ours: `${proofs.toFixed(2)} ms` },
  ];
}
