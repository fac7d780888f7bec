// grep gets the words by which the signatures are found, as one case-blind pattern in the C locale, its fastest.
import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KEYWORDS } from '../../electron/diagnosis/logs/catalogue';
import { distPath } from '../../native-bridge/workers/paths';
import { colouredLine, failingLine, fdLimitError, logOf, ordinaryLine } from '../support/sample-log';
import { type Row, sideBySide, timeCommand } from './harness';

const MB = 1e6;
const PATTERN = KEYWORDS.map((keyword) => keyword.replace(/[$()*+.?[\\^{|]/g, '\\$&')).join('|');
const PEAK =
  'process.on("exit", () => require("fs").writeFileSync(process.env.PEAK, `${process.resourceUsage().maxRSS}`))';

function writeLog(path, line, megabytes) {
  const block = logOf(line, 10 * MB);
  for (let written = 0; written < megabytes; written += 10) appendFileSync(path, block);
  appendFileSync(path, fdLimitError(1));
  return path;
}

export default async function (): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), 'ipcscope-bench-'));
  const [hook, peakFile] = [join(folder, 'peak.cjs'), join(folder, 'peak')];
  let peakMb = 0;
  const explain = (path) => () => {
    const { seconds, stdout } = timeCommand(
      process.execPath,
      ['-r', hook, distPath('cli.cjs'), 'explain', '--json', path],
      {
        env: { ...process.env, PEAK: peakFile },
        exitCodes: [1],
      },
    );
    if (!JSON.parse(stdout).findings.some(({ cause }) => cause === 'fd-limit'))
      throw new Error('explain missed the error');
    peakMb = Math.max(peakMb, (readFileSync(peakFile, 'utf8') * 1024) / MB);
    return seconds;
  };
  try {
    writeFileSync(hook, PEAK);
    const large = writeLog(join(folder, 'large.log'), ordinaryLine, 1000);
    const coloured = writeLog(join(folder, 'coloured.log'), colouredLine, 1000);
    const grep = (path) => () =>
      timeCommand('grep', ['-E', '-i', '-c', PATTERN, path], { env: { LC_ALL: 'C' } }).seconds;
    const times = await sideBySide(
      {
        large: explain(large),
        tenth: explain(writeLog(join(folder, 'tenth.log'), ordinaryLine, 100)),
        errors: explain(writeLog(join(folder, 'errors.log'), failingLine, 20)),
        grep: grep(large),
        coloured: explain(coloured),
        grepColoured: grep(coloured),
      },
      3,
    );
    const rate = statSync(large).size / MB / times.large;
    const s = (seconds) => `${seconds.toFixed(2)} s`;
    const toTenth = times.large / times.tenth;
    const againstGrep = (work, ours, theirs) => ({
      work,
      ours: s(ours),
      against: `\`grep -E -c\`: ${s(theirs)}`,
      ratio: ours / theirs,
      goal: 'at most 1.5×',
      met: ours / theirs <= 1.5,
    });
    return [
      againstGrep('`explain` on a 1 GB log with every line coloured', times.coloured, times.grepColoured),
      againstGrep('`explain` on a 1 GB log', times.large, times.grep),
      { work: 'the same, as a rate', ours: `${Math.round(rate)} MB/s`, goal: '150 MB/s or more', met: rate >= 150 },
      {
        work: 'the same, against a tenth of the log',
        ours: s(times.large),
        against: s(times.tenth),
        ratio: toTenth,
        goal: 'at most about 10×',
        met: toTenth <= 11,
      },
      { work: '`explain` on 20 MB of nothing but errors', ours: `${Math.round(20 / times.errors)} MB/s` },
      {
        work: '`explain`’s peak memory on any of these',
        ours: `${Math.round(peakMb)} MB`,
        goal: 'under 200 MB',
        met: peakMb < 200,
      },
    ];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
