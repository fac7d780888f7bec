import { useState } from 'react';
import type { DoctorResult, MatrixCell } from '../../../electron/api/doctor';
import { formatRate } from '../../../electron/present/format';
import { coverageOf } from '../../../electron/present/topology/coverage';
import { gpusAtEnds, TRANSPORT_NAMES } from '../../../electron/present/topology/facts';
import type { Transport } from '../../../native-bridge/evidence/exchange';
import { Matrix, type Cell } from '../../components/matrix';
import { Notice } from '../../components/notice';
import { Panel } from '../../components/panel';
import { Labelled } from '../../components/sign';
import { Facts } from '../../components/table';
import './pair-matrix.css';

const WORDS: Record<MatrixCell['outcome'], string> = {
  unavailable: 'Unavailable',
  verified: 'Verified',
  unexported: 'No export',
  refused: 'Refused',
  corrupt: 'Corrupt',
  hung: 'Hung',
  crashed: 'Crashed',
  untested: 'Untested',
};

const stateOf = ({ outcome }: MatrixCell) =>
  outcome === 'verified' || outcome === 'untested' || outcome === 'unavailable' ? outcome : 'failed';

const promiseOf = ({ advertised }: MatrixCell) =>
  advertised === null ? 'Not stated' : advertised ? 'Advertised' : 'Not advertised';

const speedOf = ({ bytesPerSecond, expectedBytesPerSecond: expected }: MatrixCell) =>
  bytesPerSecond === undefined
    ? undefined
    : formatRate(bytesPerSecond) + (expected ? `, where the link should give ${formatRate(expected)}` : '');

function cellOf(test: MatrixCell): Cell {
  const { from, to, outcome, bytesPerSecond, expectedBytesPerSecond: expected } = test;
  return {
    state: stateOf(test),
    text: bytesPerSecond === undefined ? WORDS[outcome] : formatRate(bytesPerSecond),
    subtext: expected ? `of ${formatRate(expected)}` : promiseOf(test).toLowerCase(),
    description: [`GPU ${from} to GPU ${to}: ${WORDS[outcome]}`, promiseOf(test), speedOf(test)]
      .filter(Boolean)
      .join('. '),
  };
}

/** `leftOut`: how many GPUs were not tested at all. */
function Tally({ transport, tests, leftOut }: { transport: Transport; tests: MatrixCell[]; leftOut: number }) {
  const gpus = gpusAtEnds(tests).length + leftOut;
  const between = tests.filter(({ from, to }) => from !== to).length;
  const expected = tests.length + (leftOut ? gpus * (gpus - 1) - between : 0);
  const ran = tests.map(stateOf).filter((state) => state !== 'untested');
  const { state, verified, untested } = coverageOf(ran, expected);
  return (
    <>
      <Labelled state={state === 'partial' ? 'untested' : state}>
        <strong>{TRANSPORT_NAMES[transport]}</strong>
      </Labelled>{' '}
      <span>
        {verified} of {expected} proved{untested > 0 && `, ${untested} skipped`}
      </span>{' '}
      <span className="muted">{tests.filter(({ advertised }) => advertised).length} advertised</span>
    </>
  );
}

function Matrices({ matrix, emulated, skipped }: DoctorResult) {
  const firstFailed = matrix.find((test) => stateOf(test) === 'failed');
  const [picked, setPicked] = useState(
    firstFailed ?? matrix.find(({ outcome }) => outcome === 'verified') ?? matrix[0],
  );
  if (!picked) return <p className="muted">No pair was tested. That needs a working driver and a GPU that is free.</p>;
  const { transport } = picked;
  const find = (from: number, to: number, over: Transport) =>
    matrix.find((test) => test.from === from && test.to === to && test.transport === over);
  const cell = (from: number, to: number) => {
    const test = find(from, to, transport);
    return test && cellOf(test);
  };
  return (
    <>
      <div className="transports" role="group" aria-label="Transport">
        {[...new Set(matrix.map((test) => test.transport))].map((name) => {
          const tests = matrix.filter((test) => test.transport === name);
          const pick = () => setPicked(find(picked.from, picked.to, name) ?? tests[0]);
          return (
            <button key={name} type="button" aria-pressed={name === transport} onClick={pick}>
              <Tally transport={name} tests={tests} leftOut={skipped.length} />
            </button>
          );
        })}
      </div>
      <Matrix
        label={`${TRANSPORT_NAMES[transport]} between GPUs`}
        noun="GPU"
        indices={gpusAtEnds(matrix)}
        cell={cell}
        picked={[picked.from, picked.to]}
        onPick={(from, to) => setPicked(find(from, to, transport))}
      />
      <Facts
        facts={{
          [`GPU ${picked.from} to GPU ${picked.to}`]: (
            <Labelled state={stateOf(picked)}>
              {WORDS[picked.outcome]}. {promiseOf(picked)} by the driver.
            </Labelled>
          ),
          Speed: speedOf(picked)?.concat(emulated ? '. Emulated: this is no GPU’s speed.' : ''),
          Error: picked.error && <code>{picked.error.message}</code>,
        }}
      />
    </>
  );
}

export function PairMatrix({ result }: { result: DoctorResult }) {
  return (
    <Panel title="GPU pairs" note="each row’s memory, read and written by each column">
      <Matrices {...result} />
      {result.skipped.length > 0 && (
        <Notice state="untested">
          {result.skipped.map(({ gpu, reason }) => `GPU ${gpu} was left out: ${reason}`).join('\n')}
        </Notice>
      )}
    </Panel>
  );
}
