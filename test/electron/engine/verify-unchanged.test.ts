// Nothing changed, so never Mended.
import { expect, test } from 'vitest';
import { CAUSE_IDS } from '../../../electron/api/cause-ids';
import { CHECKS } from '../../../electron/diagnosis/checks';
import { causeOf } from '../../../electron/diagnosis/registry';
import { FAULT_NAMES } from '../../../native-bridge/evidence/constants';
import { engineForTest } from '../../support/engine';
import { stage } from '../../support/live';
import { sglangJob } from '../../support/stand-ins';
import { workstationForTest } from '../../support/workstation';

async function expectNoneMended({ verify }, run, findings = run.findings) {
  for (const finding of findings.filter((each) => each.verify)) {
    for (const named of [run, undefined]) {
      const { state, summary } = await verify(finding, named);
      expect(state, `${finding.cause}: ${summary}`).not.toBe('mended');
    }
  }
}

// All is well on this machine, and another job runs on it: the case in which a check passes most easily.
test.each(CAUSE_IDS)('%s, from a log or only named by the caller', async (id) => {
  const { env } = workstationForTest('single');
  await stage({ env }).start(sglangJob(2));
  const engine = await engineForTest({ env });
  const { signatures = [], verify } = causeOf(id);

  for (const check of [CHECKS[verify]?.({}), { kind: 'live' }].filter(Boolean)) {
    expect((await engine.verify({ cause: id, verify: check })).state).not.toBe('mended');
  }
  for (const { example } of signatures) {
    const log = await engine.explain(example, true);
    const findings = log.findings.filter(({ cause }) => cause === id);
    await expectNoneMended(engine, log, findings);
    if (findings.length) break;
  }
});

test.each(['p2p-corrupt', 'no-imex', 'geforce-2'])('all that doctor and the monitor find on %s', async (name) => {
  const engine = await engineForTest({ env: workstationForTest(name).env });
  const doctor = await engine.call('doctor.run', { useBusyGpus: true });
  expect(doctor.findings.some(({ verify }) => verify)).toBe(true);
  await expectNoneMended(engine, doctor);
  await expectNoneMended(engine, await engine.call('status.get'));
});

test('a note about the IOMMU that a first test of the pairs rules out', async () => {
  const workstation = workstationForTest('pcie-4');
  workstation.setIommu('DMA');
  const engine = await engineForTest({ env: workstation.env });
  const doctor = await engine.call('doctor.run', { useBusyGpus: false, gpus: [0] });
  const notes = doctor.findings.filter(({ cause }) => cause === 'p2p-blocked-iommu-acs');
  expect(notes).toHaveLength(1);
  await expectNoneMended(engine, doctor, notes);
});

test.each(FAULT_NAMES)('the injected fault %s', async (name) => {
  const engine = await engineForTest();
  const fault = { name, rank: 1 };
  const run = await engine.call('exchange.run', { ranks: 2, memory: 'host', fault, timeoutSeconds: 3 });
  expect(run.verdict).toBe('failing');
  await expectNoneMended(engine, run);
});
