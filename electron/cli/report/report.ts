import { Refusal } from '../../../native-bridge/evidence/refusal';
import { unsupportedPlatform } from '../../../native-bridge/probes/system';
import { escapeControls } from '../../present/format';
import type { Report } from '../../api/report';
import { explainLogs, inputNamed } from '../../engine/logs/logs';
import { openHistory } from '../../history/history';
import { assembleReport, type Material, nothingSeen } from '../../report/collect/assemble';
import { causeLines } from '../../report/document/outline';
import { readReport } from '../../report/reader';
import { forSharing } from '../../report/redaction/redact';
import { prepareTarget } from '../../report/target';
import { type MachineFlags, onMachine } from '../machine';
import { printResult } from '../print-result';
import { interruption, progressLine } from '../terminal';

export interface ReportFlags extends MachineFlags {
  output: string;
  log?: string[];
  python?: string[];
  doctor?: boolean;
  yes?: boolean;
  from?: string;
  redact: boolean;
  json?: boolean;
}

async function lookAtHost(flags: ReportFlags): Promise<Material> {
  const unsupported = unsupportedPlatform();
  const onlyLogs = flags.log && !flags.doctor && !flags.python && !flags.demo;
  if (unsupported && onlyLogs) return { ...nothingSeen(unsupported), chosen: [] };
  return onMachine(flags, async (env) => {
    const { watchHost } = await import('../../engine/reports/survey');
    const progress = progressLine();
    const signal = interruption();
    const material = await watchHost({
      env,
      history: openHistory(),
      pythons: flags.python,
      pairs: flags.doctor ? { useBusyGpus: flags.yes ?? false } : undefined,
      demo: Boolean(flags.demo),
      signal,
      // A terminal rewrites its one line for each pair; a log would get hundreds.
      onProgress: (_done, total, doing) =>
        progress.show(total > 1 && !process.stderr.isTTY ? 'Testing the GPU pairs' : doing),
    }).finally(progress.clear);
    if (signal.aborted) throw new Refusal(`Interrupted; ${flags.output} was not written.`, 'unavailable');
    return material;
  });
}

async function collect(flags: ReportFlags): Promise<Report> {
  // Logs first, so that a mistyped name fails before any test. They may come from another host, so this one is not consulted.
  const sources = [...new Set(flags.log)].map(inputNamed);
  const logs = sources.length ? [await explainLogs(sources, { env: process.env, here: false })] : [];
  const material = await lookAtHost(flags);
  return assembleReport({ ...material, chosen: [...logs, ...material.chosen] });
}

function receipt(report: Report, file: string): string {
  const causes = causeLines(report).map((line) => line.replaceAll('`', ''));
  const state = report.redacted ? 'redacted; read it before you share it' : 'not redacted, but without secrets';
  return [...causes, `Wrote ${escapeControls(file)} (${state}).`].join('\n');
}

export async function writeReport(flags: ReportFlags): Promise<void> {
  const { output: file, from, log = [], json } = flags;
  const write = prepareTarget(file, from === undefined ? log : [from]);
  const report = forSharing(from === undefined ? await collect(flags) : await readReport(from), flags);
  await write(report);
  // The findings and their fixes are in the file; the terminal needs only their ids.
  printResult(json ? report : { ...report, findings: [] }, json, () => receipt(report, file));
}
