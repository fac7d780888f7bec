import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { version } from '../../package.json';
import { Refusal } from '../../native-bridge/evidence/refusal';
import { withoutSecrets } from '../../native-bridge/evidence/secrets/remove';
import { fileTrouble } from '../../native-bridge/probes/logs/file';
import { decodeText } from '../../native-bridge/probes/logs/text';
import { formatBytes } from '../present/format';
import { Report } from '../api/report';
import { MAX_REPORT_BYTES } from '../api/constants';

const KIND = Report.shape.kind.value;
const VERSION = Report.shape.schemaVersion.value;

const tooLarge = (name: string) =>
  new Refusal(`${name} is too large: a report is at most ${formatBytes(MAX_REPORT_BYTES)}.`);
const foreign = (name: string, why: string) => new Refusal(`${name} is not an ipcscope report: ${why}.`);
const damaged = (name: string, why: string) => new Refusal(`${name} is a damaged report: ${why}. Ask for it again.`);
const newer = (name: string, which: string) =>
  new Refusal(`${name} was written by a newer ipcscope (${which}). Upgrade to open it; this is ${version}.`);

interface Envelope {
  kind?: unknown;
  schemaVersion?: unknown;
  host?: { versions?: { ipcscope?: unknown } };
}

function parseJson(name: string, text: string): Envelope | null {
  try {
    return JSON.parse(text) as Envelope | null;
  } catch {
    const start = text.slice(0, 2000);
    if (!text) throw foreign(name, 'it is empty');
    if (start.startsWith('{') && /"schemaVersion"|"ipcscope-report"/.test(start)) {
      throw damaged(name, 'its JSON is cut short or broken');
    }
    const rendered = /^(<!doctype html|#).*ipcscope/is.test(start);
    throw foreign(name, rendered ? 'only the JSON format can be opened, not HTML or Markdown' : 'it is not JSON');
  }
}

/** Opens the text of a JSON report, or says whether it is damaged, foreign, newer or too large. */
export function parseReport(name: string, text: string): Report {
  if (Buffer.byteLength(text) > MAX_REPORT_BYTES) throw tooLarge(name);
  // To JavaScript a byte-order mark is white space. A report copied out of an issue comes with its fence.
  const json = parseJson(name, text.trim().replace(/^```\w*\s*(.*)```$/s, '$1'));
  const { kind, schemaVersion, host } = json ?? {};
  if (typeof schemaVersion === 'number' && schemaVersion > VERSION && kind === KIND) {
    throw newer(name, `format version ${schemaVersion}`);
  }
  if (kind !== KIND) {
    const ours = schemaVersion === VERSION && typeof kind === 'string';
    throw foreign(name, ours ? 'it is the output of another command; use `ipcscope report`' : 'it is other JSON');
  }
  const { data, error } = Report.safeParse(json);
  if (data) return withoutSecrets(data);
  // A later release may know causes and states that this one does not.
  const writer = host?.versions?.ipcscope;
  if (typeof writer === 'string' && writer.localeCompare(version, 'en', { numeric: true }) > 0) {
    throw newer(name, writer.slice(0, 40));
  }
  throw damaged(name, `${error.issues[0]?.path.join('.').slice(0, 200)} is missing or not valid`);
}

/** For the command line: it waits for a pipe. */
export async function readReport(path: string): Promise<Report> {
  const bytes = await buffer(createReadStream(path, { end: MAX_REPORT_BYTES })).catch((error: unknown) => {
    throw new Refusal(`Cannot read ${path}: ${fileTrouble(error)}.`);
  });
  if (bytes.length > MAX_REPORT_BYTES) throw tooLarge(path);
  return parseReport(path, decodeText(bytes));
}
