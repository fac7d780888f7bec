import { equal } from 'node:assert';
import { join } from 'node:path';
import { distPath, packageRoot } from '../../native-bridge/workers/paths';
import { sideBySide, timeCommand } from './harness';

/** Many short rounds: a shared machine's speed drifts within seconds. */
const [PASSES, ROUNDS] = [30_000, 41];
const RANKS = 8;
const PEER = join(__dirname, 'peers', 'exchange.py');
/** The interpreter itself: a version manager's shim would add its own start to Python's time. */
const PYTHON = timeCommand('python3', ['-c', 'import sys; print(sys.executable)']).stdout.trim();

async function oneFd() {
  const outDir = join(packageRoot, '.cache', 'bench');
  // Bundled as the ranks are: the benchmarks' own loader puts a getter between any two modules.
  const { build } = await import('vite');
  const rolldownOptions = { output: { format: 'cjs', entryFileNames: 'one-fd.cjs' } };
  await build({
    configFile: false,
    logLevel: 'warn',
    build: { ssr: join(__dirname, 'one-fd.ts'), outDir, rolldownOptions },
  });
  timeCommand('cc', ['-O2', '-o', join(outDir, 'one-fd'), join(__dirname, 'peers', 'one-fd.c')]);
  const { ours, c, python } = await sideBySide(
    {
      ours: () => Number(timeCommand(process.execPath, [join(outDir, 'one-fd.cjs'), PASSES]).stdout),
      c: () => Number(timeCommand(join(outDir, 'one-fd'), [PASSES]).stdout),
      python: () => Number(timeCommand(PYTHON, [PEER, 'one-fd', PASSES]).stdout),
    },
    ROUNDS,
  );
  const µs = (value) => `${value.toFixed(2)} µs`;
  const row = { work: 'passing one fd', ours: µs(ours) };
  return [
    { ...row, against: `C, ${µs(c)}`, ratio: ours / c, goal: 'at most 1.3', met: ours / c <= 1.3 },
    { ...row, against: `Python, ${µs(python)}`, ratio: ours / python, goal: 'under 1', met: ours < python },
  ];
}

const transfersOf = (handles) => RANKS * (RANKS - 1) * handles;

const byIpcscope = (handles) => () => {
  const flags = `--ranks ${RANKS} --handles ${handles} --size 4KiB --memory host --json`.split(' ');
  const { seconds, stdout } = timeCommand(process.execPath, [distPath('cli.cjs'), 'exchange', ...flags]);
  equal(JSON.parse(stdout).exchange.transfers.verified, transfersOf(handles));
  return seconds;
};

const byPython = (start) => () => {
  const { seconds, stdout } = timeCommand(PYTHON, [PEER, 'exchange', start, RANKS, 512, 4096]);
  equal(Number(stdout), transfersOf(512));
  return seconds;
};

async function wholeExchange() {
  const { ours, spawn, fork, few, many } = await sideBySide(
    {
      ours: byIpcscope(512),
      spawn: byPython('spawn'),
      fork: byPython('fork'),
      few: byIpcscope(200),
      many: byIpcscope(2000),
    },
    11,
  );
  const s = (value) => `${value.toFixed(2)} s`;
  const row = { work: '8 ranks × 512 handles of 4 KiB, start to exit', ours: s(ours) };
  return [
    { ...row, goal: 'under 5 s', met: ours < 5 },
    {
      ...row,
      against: `Python, ranks spawned, ${s(spawn)}`,
      ratio: ours / spawn,
      goal: 'at most 1',
      met: ours <= spawn,
    },
    { ...row, against: `Python, ranks forked, ${s(fork)}`, ratio: ours / fork },
    {
      work: '8 ranks × 2,000 handles',
      ours: s(many),
      against: `200 handles, ${s(few)}`,
      ratio: many / few,
      goal: 'at most about 10',
      met: many / few <= 11,
    },
  ];
}

export default async () => [...(await oneFd()), ...(await wholeExchange())];
