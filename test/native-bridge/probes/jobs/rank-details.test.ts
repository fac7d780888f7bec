import { openSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readJobEnvironment } from '../../../../native-bridge/probes/jobs/launch';
import { createJobScanner } from '../../../../native-bridge/probes/jobs/scanner';
import { scratchFolder } from '../../../support/cli';
import { stage, unshared } from '../../../support/live';
import { sglangJob } from '../../../support/stand-ins';

const ranksNow = (gpus = []) => createJobScanner({ pid: process.pid }).scan(gpus, 0)[0].ranks;

test('fds are counted against the rank’s own limit', async () => {
  const { children } = await stage().start(
    sglangJob(2, (rank) => ({ code: `limit_fds(${300 + rank}); open_fds(${rank * 100})` })),
  );
  expect(ranksNow().map(({ fds }) => [fds.open, fds.softLimit])).toEqual(
    children.map(({ pid }, rank) => [readdirSync(`/proc/${pid}/fd`).length, 300 + rank]),
  );
});

test('a wiped environment is the launcher’s, and only listed variables are kept', async () => {
  const env = { TMPDIR: '/scratch', PYTORCH_CUDA_ALLOC_CONF: 'expandable_segments:True', HF_TOKEN: 'hf_secret' };
  const overflowing = `sglang::scheduler_TP1 ${'x'.repeat(400)}`;
  const { children } = await stage().start({
    env,
    children: [
      {
        title: 'sglang::data_parallel_controller',
        children: [{ title: 'sglang::scheduler_TP0' }, { title: overflowing }],
      },
      { name: 'sglang::scheduler', env: { TMPDIR: '/its-own' } },
    ],
  });
  const { HF_TOKEN: _secret, ...listed } = env;
  for (const { pid } of children[0].children) expect(readJobEnvironment(pid)).toMatchObject({ value: listed });
  expect(readJobEnvironment(children[1].pid)).toMatchObject({ value: { TMPDIR: '/its-own' } });
  expect(JSON.stringify(ranksNow())).not.toContain('hf_secret');
  expect(readJobEnvironment(2 ** 30)).toEqual({ state: 'failed', reason: 'there is no process 1073741824' });
});

test('exchange sockets are named by their stack, with the fds queued in them', async () => {
  const { start, folder } = stage();
  const nccl = `tmp/nccl-socket-0-${process.pid}`;
  const code = `
os.mkdir("${folder}/sgl_ar_fd_x")
sglang = listen("${folder}/sgl_ar_fd_x/rank_0.sock"); ends = queue_fds(sglang, 3)
nccl = listen("\\0${nccl}".ljust(108, "\\0"))
symm = listen("${folder}/symm_mem-12"); unrelated = listen("${folder}/zmq")
flashinfer = listen("${folder}/cuda_fd_xchg_1_0_x.sock")`;
  await start(sglangJob(1, () => ({ code })));
  expect(ranksNow()[0].sockets.value).toEqual([
    { kind: 'sglang', path: `${folder}/sgl_ar_fd_x/rank_0.sock`, queuedFds: 0 },
    { kind: 'sglang', path: `${folder}/sgl_ar_fd_x/rank_0.sock`, queuedFds: 3 },
    { kind: 'nccl', path: `@${nccl}`, queuedFds: 0 },
    { kind: 'symmetric-memory', path: `${folder}/symm_mem-12`, queuedFds: 0 },
    { kind: 'flashinfer', path: `${folder}/cuda_fd_xchg_1_0_x.sock`, queuedFds: 0 },
  ]);
});

test('output to a regular file is found, once', async () => {
  const log = join(scratchFolder(), 'job.log');
  await stage({ output: openSync(log, 'w') }).start(sglangJob(1));
  expect(ranksNow()[0].logFiles).toEqual([log]);
});

test('a rank in a container has both its pids', async ({ skip }) => {
  const through = unshared('--pid', '--fork');
  skip(!through, 'this user may not create namespaces');
  const { children } = await stage().start(
    sglangJob(1, () => ({ through: [...through, 'sh', '-c', '"$@"; exit', 'sh'] })),
  );
  const [{ pid }] = children;
  const gpuOf = (listed) => [{ index: 3, processes: { state: 'ok', value: [{ pid: listed }] } }];
  expect(ranksNow(gpuOf(pid))[0]).toMatchObject({
    pid,
    namespacePid: 2,
    gpus: [{ gpu: 3 }],
    namespaces: { value: { pid: readlinkSync(`/proc/${pid}/ns/pid`) } },
  });
});
