import { describe, expect, test } from 'vitest';
import { conclude } from '../../../electron/diagnosis/conclude';
import { judgeXids } from '../../../electron/diagnosis/rules/live/gpus';
import { XID_SIGNATURES } from '../../../electron/diagnosis/xid-signatures';
import { ok } from '../../../native-bridge/evidence/values';
import { stepsOf, textOf } from '../../support/fixes';
import { explainBytes } from '../../support/logs';
import { AT, sampleGpu, sampleSnapshot } from '../../support/sample-runs';

const IGNORED = [37, 38, 44, 45, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161];
const NVLINK_5 = [144, 145, 146, 147, 148, 149, 150];
const RESET = 'sudo nvidia-smi --gpu-reset -i 0000:3b:00.0';

const line = (text) => `[ 812.101] NVRM: Xid (PCI:0000:3b:00): ${text}\n`;
const recovery = (to) => `154, GPU recovery action changed from 0x1 (GPU Reset Required) to ${to}`;

/** The steps for a line, by the one signature that it fits. */
function stepsFor(text) {
  const fitting = Object.entries(XID_SIGNATURES).flatMap(([cause, signatures]) =>
    signatures.flatMap(({ matches, when, situation }) => {
      const { groups } = matches.exec(line(text));
      return when(groups, []) ? [stepsOf(cause, situation(groups))] : [];
    }),
  );
  expect(fitting).toHaveLength(1);
  return fitting[0];
}

describe('in a log', () => {
  test.each([
    ['48, pid=7, An uncorrectable double bit error', 'gpu-xid', RESET],
    ['95, pid=7, Uncontained: FBHUB. RST: Yes', 'gpu-xid', RESET],
    ['120, GSP task exception', 'gpu-xid', RESET],
    ['119, Timeout after 6s of waiting for RPC response from GPU0 GSP!', 'driver-hung', RESET],
    ['74, NVLink: fatal error detected on link 2', 'xid-nvlink-fault', RESET],
    ['149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 14', 'xid-nvlink-fault', RESET],
    ['79, GPU has fallen off the bus.', 'gpu-lost', 'sudo reboot'],
    [recovery('0x2 (Node Reboot Required)'), 'gpu-xid', 'sudo reboot'],
    [recovery('0x4 (Drain and Reset)'), 'gpu-xid', RESET],
    [recovery('0x3 (Drain P2P)'), 'gpu-xid', 'Recovery Action'],
    ['250, not in the catalogue', 'gpu-xid', 'nvidia-bug-report'],
  ])('%s is failing, as %s', async (text, cause, command) => {
    expect(await explainBytes(line(text))).toMatchObject({ verdict: 'failing', findings: [{ cause }] });
    const commands = textOf(stepsFor(text));
    expect(commands).toContain(command);
    expect(commands.includes('--gpu-reset')).toBe(command === RESET);
  });

  test.each([13, 31, 43, 94])('%i means restarting the application', async (xid) => {
    const { verdict, findings } = await explainBytes(line(`${xid}, pid=7, name=python, Ch 00000008`));
    expect(verdict).not.toBe('failing');
    expect(findings[0].summary).toContain('restart the application');
    expect(JSON.stringify(findings)).not.toMatch(/reset|reboot/i);
    const steps = stepsFor(`${xid}, pid=7`);
    expect(steps[0].title).toBe('Restart the application');
    expect(JSON.stringify(steps)).not.toMatch(/reset|reboot/i);
  });

  test.each([
    ...IGNORED.map((xid) => `${xid}, pid=7, an error`),
    ...NVLINK_5.map((xid) => `${xid}, RLW_SRC_TRACK Nonfatal XC1 i0 Link 03`),
    recovery('0x0 (None)'),
  ])('%s is no error', async (text) => {
    const { verdict, findings } = await explainBytes(line(text));
    expect(verdict).not.toBe('failing');
    expect(findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
  });

  test('a 154 counts after a mild Xid, and adds no finding to a fatal one', async () => {
    const errorsAfter = async (text) =>
      (await explainBytes(line(text) + line(recovery('0x4 (Drain and Reset)')))).findings
        .filter(({ severity }) => severity === 'error')
        .map(({ cause }) => cause);
    expect(await errorsAfter('94, Contained: SM')).toEqual(['gpu-xid']);
    expect(await errorsAfter('145, RLW_RXPIPE Nonfatal XC0')).toEqual(['gpu-xid']);
    expect(await errorsAfter('145, RLW_RXPIPE Fatal XC0')).toEqual(['xid-nvlink-fault']);
  });
});

describe('live', () => {
  const findingsAfter = (...numbers) => {
    const xids = ok(numbers.map((xid) => ({ gpu: 1, xid, at: AT })));
    return conclude(judgeXids({ now: AT, snapshot: sampleSnapshot({ gpus: [sampleGpu(0), sampleGpu(1)], xids }) }));
  };

  test('those to ignore raise nothing', () => expect(findingsAfter(...IGNORED)).toEqual([]));

  test.each([13, 31, 43, 94])('%i is a warning, with no reset', (xid) => {
    const findings = findingsAfter(xid, 45);
    expect(findings).toMatchObject([
      { severity: 'warning', summary: `GPU 1 reported Xid ${xid}: restart the application.` },
    ]);
    expect(JSON.stringify(findings[0].fixes)).not.toMatch(/reset|reboot/i);
  });

  test('the most serious Xid decides, and a reset says to stop ipcscope too', () => {
    const [{ severity, fixes }] = findingsAfter(43, 48);
    expect(severity).toBe('error');
    expect(fixes[0].command).toBe('sudo nvidia-smi --gpu-reset -i 1');
    expect(fixes[0].cost).toMatch(/every monitor.*ipcscope too/);
  });

  test('an NVLink Xid that may be non-fatal is an error only with a 154', () => {
    expect(findingsAfter(145)).toMatchObject([{ cause: 'xid-nvlink-fault', severity: 'warning' }]);
    expect(findingsAfter(145, 154)).toMatchObject([{ cause: 'xid-nvlink-fault', severity: 'error' }]);
  });
});

test.each(['gpu-xid', 'driver-hung', 'xid-nvlink-fault', 'nvls-multicast-broken'])(
  'the reset of %s says to stop ipcscope',
  (cause) =>
    expect(stepsOf(cause).find(({ command }) => command?.includes('--gpu-reset')).cost).toContain('ipcscope too'),
);
