// The three monitors run at once, each in a terminal of its own, at 1 Hz, beside a job of 8 ranks on 8 emulated H100s.
// An emulated driver call costs next to nothing, so this compares the programs' own overhead.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { playWorkstation } from '../../native-bridge/emulator/play';
import { distPath } from '../../native-bridge/workers/paths';
import { TOOLS } from '../support/find-program';
import { createStage, sglangJob } from '../support/stand-ins';
import type { Row } from './harness';

const START_UP_SECONDS = 10;
const STEADY_SECONDS = 90;
const SECONDS = START_UP_SECONDS + STEADY_SECONDS;

const PYTHON = join(TOOLS, 'nvidia-sdk/bin/python');
const DEBIAN = join(TOOLS, 'nvidia-debian/usr');
const COMMANDS = {
  ipcscope: [process.execPath, distPath('cli.cjs'), 'status', '--watch'],
  nvitop: [PYTHON, join(DEBIAN, 'bin/nvitop'), '--monitor', 'auto', '--interval', '1'],
  gpustat: [PYTHON, '-m', 'gpustat', '--interval', '1', '--show-pid'],
};

async function measure(name, env, rankPids) {
  const args = [join(__dirname, 'in-terminal.py'), `${START_UP_SECONDS},${SECONDS}`, ...COMMANDS[name]];
  const { stdout } = await promisify(execFile)(PYTHON, args, { env, maxBuffer: 2 ** 26 });
  const { marks, output } = JSON.parse(stdout);
  const [started, ended] = marks;
  if (!rankPids.every((pid) => output.includes(pid)) || ended.drawn === started.drawn) {
    throw new Error(`${name} did not show the job and keep drawing: ${output.slice(-2000)}`);
  }
  return { steady: ((ended.cpuSeconds - started.cpuSeconds) * 1000) / STEADY_SECONDS, whole: ended.cpuSeconds * 1000 };
}

async function measureAll() {
  const workstation = playWorkstation('nvswitch-8');
  const stage = createStage({ env: workstation.env });
  const env = {
    ...workstation.env,
    TERM: 'xterm-256color',
    LC_ALL: 'C.UTF-8',
    PYTHONPATH: join(DEBIAN, 'lib/python3/dist-packages'),
    // ipcscope looks at every process of the machine, as it does for an operator.
    IPCSCOPE_WATCH_PID: undefined,
  };
  try {
    const job = await stage.start(sglangJob(8, (rank) => ({ code: `use_gpu(${rank}); open_fds(100)` })));
    const pids = job.children.map(({ pid }) => pid);
    return await Promise.all(Object.keys(COMMANDS).map((name) => measure(name, env, pids)));
  } finally {
    stage.stop();
    workstation.dispose();
  }
}

export default async function (): Promise<Row[]> {
  if (![PYTHON, DEBIAN].every(existsSync))
    throw new Error('run .ci/install.d/nvidia-sdk.sh and nvidia-debian.sh first');
  const [ours, nvitop, gpustat] = await measureAll();
  const compare = (work, figure, show): Row[] =>
    [
      ['nvitop', nvitop[figure], 0.5, 'at most half'],
      ['gpustat', gpustat[figure], 1, 'below it'],
    ].map(([name, theirs, most, goal]) => {
      const ratio = ours[figure] / theirs;
      return { work, ours: show(ours[figure]), against: `${name}: ${show(theirs)}`, ratio, goal, met: ratio < most };
    });
  return [
    ...compare(
      '`status --watch` on 8 emulated GPUs, all its processes, once started',
      'steady',
      (ms) => `${ms.toFixed(1)} ms of CPU a second`,
    ),
    ...compare(`the same, for its first ${SECONDS} s with start-up`, 'whole', (ms) => `${Math.round(ms)} ms of CPU`),
  ];
}
