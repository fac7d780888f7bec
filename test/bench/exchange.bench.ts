import { equal } from 'node:assert';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { receiveFd, sendFd } from '../../native-bridge/exchange/fd-channel';
import { close } from '../../native-bridge/ffi/libc';
import { createMemfd } from '../../native-bridge/ffi/memfd';
import { socketPair } from '../../native-bridge/ffi/socket';
import { distPath, packageRoot } from '../../native-bridge/workers/paths';
import { sideBySide, timeCommand } from './harness';

const PASSES = 100_000;
const RANKS = 8;
const PEER = join(__dirname, 'peers', 'exchange.py');
/** The interpreter itself: a version manager's shim would add its own start to Python's time. */
const PYTHON = timeCommand('python3', ['-c', 'import sys; print(sys.executable)']).stdout.trim();

async function oneFd() {
  const program = join(packageRoot, '.cache', 'one-fd');
  mkdirSync(join(program, '..'), { recursive: true });
  timeCommand('cc', ['-O2', '-o', program, join(__dirname, 'peers', 'one-fd.c')]);
  const [[near, far], fd] = [socketPair(), createMemfd(1)];
  const { ours, c, python } = await sideBySide(
    {
      ours() {
        const start = performance.now();
        for (let index = 0; index < PASSES; index++) {
          sendFd(near, 0, index, fd);
          close(receiveFd(far).fd);
        }
        return ((performance.now() - start) * 1000) / PASSES;
      },
      c: () => Number(timeCommand(program, [PASSES]).stdout),
      python: () => Number(timeCommand(PYTHON, [PEER, 'one-fd', PASSES]).stdout),
    },
    9,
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
    7,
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
