import { spawn } from 'node:child_process';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createJobScanner } from '../../../../native-bridge/probes/jobs/scanner';
import { stage } from '../../../support/live';
import { sglangJob, titled } from '../../../support/stand-ins';

/** One scan of a new scanner, with no driver. */
const scan = (gpus = []) => createJobScanner({ pid: process.pid }).scan(gpus, Date.now());
const outline = (jobs) => jobs.map(({ framework, ranks }) => [framework, ranks.map(({ rank, pid }) => [rank, pid])]);
const inOrder = (actors) => actors.map(({ pid }, rank) => [rank, pid]);

describe('titled ranks', () => {
  test.each([
    [['sglang::scheduler_TP1', 'sglang::scheduler_TP0'], 'sglang', [1, 0]],
    [['sglang::scheduler'], 'sglang', [0]],
    [['sglang::scheduler_TP8', 'sglang::scheduler_TP9'], 'sglang', [8, 9]],
    [['sglang::scheduler_PP1_TP0', 'sglang::scheduler_TP1_EP1_PP0', 'sglang::scheduler_PP0_TP0'], 'sglang', [2, 1, 0]],
    [['sglang::scheduler_DP0_ATTN_CP0_TP0', 'sglang::scheduler_DP1_MOE_DP0_TP1'], 'sglang', [0, 1]],
    [['VLLM::Worker_TP0', 'VLLM::Worker_TP1_DCP1_EP1'], 'vllm', [0, 1]],
    [['my-model::Worker_PP1', 'my-model::Worker_PP0'], 'vllm', [1, 0]],
    [['VLLM::Worker', 'VLLM::Worker'], 'vllm', [0, 1]],
    [['VLLM::EngineCore'], 'vllm', [0]],
    [['VLLM::EngineCore_DP1', 'VLLM::EngineCore_DP0'], 'vllm', [1, 0]],
  ])('%j are one job', async (titles, framework, numbers) => {
    const launcher = await stage().start({ children: titled(...titles, 'sglang::detokenizer', 'ray::Worker') });
    const [job, ...others] = scan();
    expect(others).toEqual([]);
    expect(job).toMatchObject({ framework, launcher: { pid: launcher.pid } });
    expect(job.ranks.map(({ rank, pid, title }) => [pid, rank, title]).sort()).toEqual(
      titles.map((title, at) => [launcher.children[at].pid, numbers[at], title]).sort(),
    );
  });

  test('controllers and engines stand between a launcher and its ranks', async () => {
    const { start } = stage();
    const ranks = ['DP0_TP0', 'DP0_TP1', 'DP1_TP0', 'DP1_TP1'].map((part) => `sglang::scheduler_${part}`);
    const sglang = await start({
      children: [{ title: 'sglang::data_parallel_controller', children: titled(...ranks) }],
    });
    const engine = (dp) => ({
      title: `VLLM::EngineCore_DP${dp}`,
      children: titled('VLLM::Worker_TP0', 'VLLM::Worker_TP1'),
    });
    const vllm = await start({ children: [engine(0), engine(1)] });

    const jobs = scan();
    expect(outline(jobs)).toEqual([
      ['sglang', inOrder(sglang.children[0].children)],
      ['vllm', inOrder(vllm.children.flatMap(({ children }) => children))],
    ]);
    expect(jobs.map(({ launcher }) => launcher.pid)).toEqual([sglang.pid, vllm.pid]);
    expect(jobs[1].ranks[2].indices).toEqual({ dp: 1, tp: 0 });
  });

  test('two jobs under one shell stay apart, with launchers or without', async () => {
    const bare = titled('sglang::scheduler_TP0', 'sglang::scheduler_TP1');
    const { children } = await stage().start({
      name: 'bash',
      children: [sglangJob(2), sglangJob(2), ...bare, ...bare],
    });
    const expected = [children[0].children, children[1].children, children.slice(2, 4), children.slice(4)];
    const jobs = scan();
    expect(outline(jobs)).toEqual(expected.map((ranks) => ['sglang', inOrder(ranks)]));
    expect(new Set(jobs.map(({ id }) => id)).size).toBe(4);
  });

  test('a larger job that starts later keeps its own ranks', async () => {
    const { children } = await stage().start({ children: [...sglangJob(2).children, ...sglangJob(4).children] });
    expect(outline(scan())).toEqual(
      [children.slice(0, 2), children.slice(2)].map((ranks) => ['sglang', inOrder(ranks)]),
    );
  });

  test('ranks with a shell each are one job, and a shell with several is a job of its own', async () => {
    const inShell = (...titles) => ({
      name: 'sh',
      children: titled(...titles.map((part) => `sglang::scheduler_${part}`)),
    });
    const { children } = await stage().start({ children: [inShell('TP0'), inShell('PP0', 'PP1'), inShell('TP1')] });
    const [first, several, second] = children.map((shell) => shell.children);
    expect(outline(scan())).toEqual([[...first, ...second], several].map((ranks) => ['sglang', inOrder(ranks)]));
  });

  test('an engine beside its workers is no rank', async () => {
    const { children } = await stage().start({ children: titled('VLLM::EngineCore', 'VLLM::Worker_TP0') });
    expect(outline(scan())).toEqual([['vllm', inOrder(children.slice(1))]]);
  });

  test('a title may come from exec -a, from Node, or be padded with spaces', async () => {
    const sleeper = spawn('sleep', ['600'], { argv0: 'sglang::scheduler_TP0' });
    const node = spawn(process.execPath, ['-e', 'process.title = "sglang::scheduler_TP1"; setTimeout(() => {}, 6e5)']);
    onTestFinished(() => [sleeper, node].forEach((child) => child.kill('SIGKILL')));
    const padded = await stage().start({ code: 'set_title("sglang::scheduler_TP2", b" ")' });
    await expect.poll(() => outline(scan())).toEqual([['sglang', inOrder([sleeper, node, padded])]]);
    expect(scan()[0].ranks.map(({ title }) => title)).toEqual([0, 1, 2].map((tp) => `sglang::scheduler_TP${tp}`));
  });

  test('a fork that keeps its parent’s title is no rank', async () => {
    const job = await stage().start(sglangJob(2, (rank) => ({ children: titled(`sglang::scheduler_TP${rank}`) })));
    expect(outline(scan())).toEqual([['sglang', inOrder(job.children)]]);
  });
});

describe('ranks numbered by variables', () => {
  const VARIABLES = {
    torchrun: (rank) => ({ RANK: `${rank}`, LOCAL_RANK: `${rank}`, WORLD_SIZE: '2', TORCHELASTIC_RUN_ID: 'none' }),
    openmpi: (rank) => ({ OMPI_COMM_WORLD_RANK: `${rank}`, OMPI_COMM_WORLD_SIZE: '2' }),
    slurm: (rank) => ({ SLURM_PROCID: `${rank}`, SLURM_NTASKS: '2', SLURM_JOB_ID: '7' }),
  };
  const pair = (framework, more = {}) => [0, 1].map((rank) => ({ env: VARIABLES[framework](rank), ...more }));

  test.each([
    ['torchrun', '/venv/bin/torchrun'],
    ['openmpi', 'mpirun'],
    ['slurm', 'slurmstepd: [7.0]'],
  ])('%s: under its launcher, under any other, and alone', async (framework, name) => {
    const { start } = stage();
    const launchers = [
      await start({ name, children: pair(framework, { name: './solver' }) }),
      await start({ name: 'anything', children: pair(framework) }),
      await start({ name, children: pair(framework).slice(0, 1) }),
    ];
    expect(outline(scan())).toEqual(launchers.map(({ children }) => [framework, inOrder(children)]));
  });

  test('ranks that are each given their variables in a shell of their own are one job', async () => {
    const { children } = await stage().start({
      children: pair('torchrun').map((rank) => ({ name: 'sh', children: [rank] })),
    });
    expect(outline(scan())).toEqual([['torchrun', inOrder(children.map((shell) => shell.children[0]))]]);
  });

  test('data loaders inherit their rank’s variables and are no ranks, even as orphans', async () => {
    const { children } = await stage().start({ name: 'torchrun', children: pair('torchrun', { children: [{}, {}] }) });
    const scanner = createJobScanner({ pid: process.pid });
    expect(outline(scanner.scan([], 0))).toEqual([['torchrun', inOrder(children)]]);
    children[1].kill();
    await expect.poll(() => scanner.scan([], 1)[0].ranks[1].exitedAt).toBe(1);
    expect(outline(scanner.scan([], 2))).toEqual([['torchrun', inOrder(children)]]);
  });

  test('under Slurm, torchrun and sglang are launchers and not ranks', async () => {
    const { children } = await stage().start({
      name: 'slurmstepd: [7.0]',
      children: [
        { name: 'torchrun', env: VARIABLES.slurm(0), children: pair('torchrun') },
        { env: VARIABLES.slurm(1), children: [...sglangJob(2).children, {}, {}] },
      ],
    });
    expect(outline(scan())).toEqual([
      ['sglang', inOrder(children[1].children.slice(0, 2))],
      ['torchrun', inOrder(children[0].children)],
    ]);
  });

  test('the rank is the Python that a script starts', async () => {
    const through = ['bash', '-c', '"$@"; exit', 'start.sh'];
    const { children } = await stage().start({ name: 'mpirun', children: pair('openmpi', { through }) });
    expect(outline(scan())).toEqual([['openmpi', inOrder(children)]]);
  });

  test('what only inherits the variables of its shell is no job', async () => {
    await stage().start({ name: 'slurmstepd: [7.batch]', children: [{ env: VARIABLES.slurm(0), children: [{}, {}] }] });
    expect(scan()).toEqual([]);
  });
});

describe('other GPU processes', () => {
  const gpuWith = (index, ...pids) => ({
    index,
    processes: { state: 'ok', value: pids.map((pid) => ({ pid, memoryBytes: 5 })) },
  });

  test('are one job under a program, and one each under a shell', async () => {
    const { start } = stage();
    const [a, b] = (await start({ children: [{}, {}] })).children;
    const [c, d] = (await start({ name: '-bash', children: [{}, {}] })).children;
    const jobs = scan([gpuWith(0, a.pid, c.pid), gpuWith(1, b.pid, d.pid, 2 ** 30)]);
    expect(outline(jobs)).toEqual([[a, b], [c], [d]].map((ranks) => ['other', inOrder(ranks)]));
    expect(jobs[0].ranks[1].gpus).toEqual([{ gpu: 1, memoryBytes: 5 }]);
  });

  test('leave out a job’s launcher and the ranks of ipcscope’s own tests', async () => {
    const { start } = stage();
    const launcher = await start(sglangJob(1));
    const worker = await start({ name: '/opt/ipcscope/dist/workers/rank.cjs' });
    expect(outline(scan([gpuWith(0, launcher.pid, worker.pid)]))).toEqual([['sglang', inOrder(launcher.children)]]);
  });
});

test('a scan can be limited to one process’s descendants', async () => {
  const { start } = stage();
  const [mine] = [await start(sglangJob(2)), await start(sglangJob(2))];
  expect(outline(createJobScanner({ pid: mine.pid }).scan([], 0))).toEqual([['sglang', inOrder(mine.children)]]);
  expect(
    createJobScanner()
      .scan([], 0)
      .map(({ launcher }) => launcher.pid),
  ).toContain(mine.pid);
  expect(() => createJobScanner({ pid: 2 ** 30 })).toThrow(/no process 1073741824/);
});
