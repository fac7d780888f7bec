import type { Verification } from '../api/app';
import type { CauseId } from '../api/cause-ids';
import type { Handlers } from '../api/contract';
import type { Check } from '../api/finding';
import { judgeVerification } from '../diagnosis/verification';
import type { EngineContext } from './context';
import { runDoctor } from './doctor';

type Tests = Pick<Handlers, 'exchange.run' | 'doctor.run' | 'builds.run'>;

function runCheck(check: Check, useBusyGpus: boolean, tests: Tests, context: EngineContext) {
  switch (check.kind) {
    case 'exchange':
      return tests['exchange.run'](check.request);
    case 'pairs':
      return tests['doctor.run']({ useBusyGpus, gpus: check.gpus });
    case 'builds':
      return tests['builds.run']({ pythons: check.pythons ?? [], test: false });
    case 'host':
      return context.exclusive((signal) => runDoctor({ env: context.env(), useBusyGpus, pairs: false, signal }));
    case 'live':
      return context.status({ fresh: true });
  }
}

/** Runs a finding's deciding check again. */
export async function verifyFinding(
  { cause, check, useBusyGpus }: { cause: CauseId; check: Check; useBusyGpus: boolean },
  tests: Tests,
  context: EngineContext,
): Promise<Verification> {
  const run = await runCheck(check, useBusyGpus, tests, context);
  return { ...judgeVerification(cause, check, run), run };
}
