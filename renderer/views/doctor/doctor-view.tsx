import { RotateCw, Stethoscope } from 'lucide-react';
import type { DoctorResult } from '../../../electron/api/doctor';
import { Button } from '../../components/button';
import { Empty, Failure } from '../../components/notice';
import { RecordedRuns } from '../../components/recorded-runs';
import { Subtabs } from '../../components/subtabs';
import { formatMoment } from '../../../electron/present/format';
import { Findings } from '../../findings/findings';
import { Verdict } from '../../findings/verdict';
import { TestProgress } from '../../shell/running-test';
import { recording, useIsLive } from '../../state/tab';
import { useStore } from '../../state/store';
import { Builds } from './builds';
import './doctor-view.css';
import { HostChecks } from './host-checks';
import { PairMatrix } from './pair-matrix';
import { doctorRun, doctorTab, runDoctor } from './state';

const RunAgain = () => (
  <Button icon={RotateCw} onClick={() => void runDoctor()}>
    Run again
  </Button>
);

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

function Checks() {
  const recorded = useStore(recording);
  const { running, value, error } = useStore(doctorRun);
  if (recorded) {
    return (
      <RecordedRuns noun="doctor run" runs={recorded.doctor && [recorded.doctor]}>
        {(result) => <Finished result={result} />}
      </RecordedRuns>
    );
  }
  if (running) return <TestProgress first="Checking the host" />;
  if (value) return <Finished result={value} />;
  if (error) return <Failure title="Doctor did not run" message={error} action={<RunAgain />} />;
  const run = (
    <Button look="primary" icon={Stethoscope} onClick={() => void runDoctor()}>
      Run doctor
    </Button>
  );
  return (
    <Empty icon={Stethoscope} title="Can this host share GPU memory?" action={run}>
      Doctor checks the host’s settings, then sends bytes between every pair of GPUs over every transport. It changes
      nothing, and asks before it uses a GPU that a job is on.
    </Empty>
  );
}

export function DoctorView() {
  return (
    <div className="page stack">
      <Subtabs
        label="Doctor"
        store={doctorTab}
        tabs={{
          checks: { title: 'Host and GPUs', content: <Checks /> },
          builds: { title: 'Builds', content: <Builds /> },
        }}
      />
    </div>
  );
}
