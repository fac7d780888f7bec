import { Square } from 'lucide-react';
import { useLayoutEffect } from 'react';
import type { EngineState } from '../../electron/api/state';
import { Button } from '../components/button';
import { Notice } from '../components/notice';
import { call, silence } from '../connection/engine';
import { Progress } from '../findings/verdict';
import { engine } from '../state/machine';
import { createStore, derive, useStore } from '../state/store';
import { complain } from '../state/tab';

const counted = (done: number, total: number, doing: string) => ({ doing, progress: { done, total } });

/** Most of an exchange's time passes before any transfer is verified. */
function exchangeStep({ ranks, pairs, transfers }: NonNullable<EngineState['progress']['exchange']>) {
  const of = (done: number, total: number, what: string) => counted(done, total, `${done} of ${total} ${what}`);
  const up = ranks.filter(({ phases }) => phases[0]?.endMs !== undefined).length;
  if (up < ranks.length) return of(up, ranks.length, 'ranks started');
  if (!transfers.verified) return of(pairs.length, ranks.length * (ranks.length - 1), 'pairs have passed handles');
  return of(transfers.verified, transfers.expected, 'transfers verified');
}

/** What the running test is doing. */
export function useStep(): Partial<ReturnType<typeof counted>> {
  const { run = 1, exchange, doing, done = 0, total } = useStore(engine.progress);
  if (!exchange) return total ? counted(done, total, `${doing} (${done} of ${total})`) : { doing };
  const step = exchangeStep(exchange);
  return run > 1 ? { ...step, doing: `${step.doing}, in run ${run}` } : step;
}

const cancelsInView = createStore(0);

const cancelButton = (
  <Button icon={Square} onClick={() => void call('test.cancel', null).catch(complain)}>
    Cancel
  </Button>
);

export function Cancel() {
  useLayoutEffect(() => {
    cancelsInView.set(cancelsInView.get() + 1);
    return () => cancelsInView.set(cancelsInView.get() - 1);
  }, []);
  return cancelButton;
}

/** `first` is said until the test reports its progress. */
export function TestProgress({ first }: { first: string }) {
  const { doing = first, progress } = useStep();
  return <Progress doing={doing} progress={progress} actions={<Cancel />} />;
}

const runningName = derive([engine.exchange, engine.doctor, engine.builds, engine.verifications], () => {
  if (engine.exchange.get().running) return 'Exchange';
  if (engine.doctor.get().running) return 'Doctor';
  if (engine.builds.get().running) return 'Build check';
  return Object.values(engine.verifications.get()).some(({ running }) => running) ? 'Verify' : undefined;
});

/** For a test that the current view does not show: it may have been started in another tab. */
export function RunningTest() {
  const name = useStore(runningName);
  const inView = useStore(cancelsInView) > 0;
  const silent = useStore(silence);
  if (!name || inView || silent) return null;
  return (
    <div className="toast running-test" role="group" aria-label="Running test">
      <Notice state="info" action={cancelButton}>
        {name} is running.
      </Notice>
    </div>
  );
}
