import { accessSync, constants, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import { Refusal } from '../../native-bridge/evidence/refusal';
import { orUndefined } from '../../native-bridge/evidence/values';
import { fileTrouble } from '../../native-bridge/probes/logs/file';
import type { Report, ReportFormat } from '../api/report';
import { draftBeside, writeDurably } from '../history/durable-file';
import { renderReport } from './render';

const FORMATS: Record<string, ReportFormat> = {
  '.html': 'html',
  '.htm': 'html',
  '.md': 'md',
  '.markdown': 'md',
  '.json': 'json',
};

const statOf = (path: string) => orUndefined(() => statSync(path));

/** Checks where a report is to go before any work is done, and returns the function that puts it there. */
export function prepareTarget(path: string, inputs: string[]): (report: Report) => Promise<void> {
  const format = FORMATS[extname(path).toLowerCase()];
  if (!format) throw new Refusal(`Cannot tell the format of ${path}: end its name in .html, .md or .json.`);
  const refusal = (why: string) => new Refusal(`Cannot write ${path}: ${why}.`);

  const existing = statOf(path);
  if (existing && !existing.isFile()) throw refusal('it is not a regular file');
  if (existing && inputs.map(statOf).some((input) => input?.ino === existing.ino && input.dev === existing.dev)) {
    throw refusal('it is also an input, and would be lost');
  }
  // A link stays a link: the file behind it is the one replaced.
  const file = existing ? realpathSync(path) : path;
  try {
    if (existing) accessSync(file, constants.W_OK);
    const draft = draftBeside(file);
    writeFileSync(draft, '', { flag: 'wx' });
    rmSync(draft);
  } catch (error) {
    throw refusal(fileTrouble(error, 'its folder does not exist'));
  }

  return async (report) => {
    const text = await renderReport(report, format);
    const mode = report.redacted ? (existing?.mode ?? 0o666) & 0o666 : 0o600;
    await writeDurably(file, text, mode).catch((error: unknown) => {
      throw refusal(fileTrouble(error, 'its folder has gone'));
    });
  };
}
