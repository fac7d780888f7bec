import { RotateCw, Stethoscope } from 'lucide-react';
import type { DoctorResult, HostCheck } from '../../../electron/api/doctor';
import { formatMoment } from '../../../electron/present/format';
import { CHECK_COLUMNS, checkRows } from '../../../electron/present/doctor';
import { Prose } from '../../../electron/present/ui/prose';
import { CellText, Table } from '../../../electron/present/ui/table';
import { Button } from '../../components/button';
import { Empty } from '../../components/notice';
import { RunView } from '../../components/run-view';
import { Subtabs } from '../../components/subtabs';
import { Findings } from '../../findings/findings';
import { Verdict } from '../../findings/verdict';
import { TestProgress } from '../../shell/running-test';
import { useIsLive } from '../../state/tab';
import { Panel } from '../../components/panel';
import { Builds } from './builds';
import './doctor-view.css';
import { PairMatrix } from './pair-matrix';
import { doctorRun, doctorTab, runDoctor } from './state';

export const RunDoctor = () => (
  <Button look="primary" icon={Stethoscope} onClick={() => void runDoctor()}>
    Run doctor
  </Button>
);

const RunAgain = () => (
  <Button icon={RotateCw} onClick={() => void runDoctor()}>
    Run again
  </Button>
);

export function HostChecks({ checks }: { checks: HostCheck[] }) {
  return (
    <Panel title="Host checks" note={`${checks.length} in all`} flush>
      <Table label="Results of the host checks" columns={CHECK_COLUMNS}>
        {checkRows(checks).map(([result, title, detail]) => (
          <tr key={title}>
            <td className="nowrap">
              <CellText cell={result} />
            </td>
            <th scope="row">{title}</th>
            <td className="muted anywhere">
              <Prose text={detail} />
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

function Finished({ result }: { result: DoctorResult }) {
  const live = useIsLive();
  return (
    <>
      <Verdict result={result} note={formatMoment(result.at)} actions={live && <RunAgain />} />
      <div className={result.findings.length ? 'beside-findings' : undefined}>
        <div className="stack">
          <PairMatrix key={result.at} result={result} />
          <HostChecks checks={result.checks} />
        </div>
        <Findings findings={result.findings} scope={`doctor ${result.at}`} />
      </div>
    </>
  );
}

const Checks = () => (
  <RunView
    noun="doctor run"
    store={doctorRun}
    runsIn={({ doctor }) => doctor && [doctor]}
    progress={<TestProgress first="Checking the host" />}
    failure={{ title: 'Doctor did not run', action: <RunAgain /> }}
    empty={
      <Empty icon={Stethoscope} title="Can this host share GPU memory?" action={<RunDoctor />}>
        Doctor checks the host’s settings, then sends bytes between every pair of GPUs over every transport. It changes
        nothing, and asks before it uses a GPU that a job is on.
      </Empty>
    }
  >
    {(result) => <Finished result={result} />}
  </RunView>
);

const TABS = {
  checks: { title: 'Host and GPUs', content: <Checks /> },
  builds: { title: 'Builds', content: <Builds /> },
};

export const DoctorView = () => (
  <div className="page stack">
    <Subtabs label="Doctor" store={doctorTab} tabs={TABS} />
  </div>
);
