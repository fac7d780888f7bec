// When ipcscope's own worker cannot start, nothing is known about the GPUs.
import { execFileSync } from 'node:child_process';
import { chownSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runExchangeTest } from '../../../electron/engine/exchange/exchange';
import { testPairs } from '../../../native-bridge/exchange/pair-tester';
import { queryCuda } from '../../../native-bridge/probes/gpus/cuda-query';
import { readGpus } from '../../../native-bridge/probes/gpus/sampler';
import { packageRoot } from '../../../native-bridge/workers/paths';
import { runCliJson, scratchFolder } from '../../support/cli';
import { programOrSkip } from '../../support/find-program';
import { startProgram } from '../../support/program';
import { startServe } from '../../support/serve';
import { workstationForTest } from '../../support/workstation';

const alarmsOf = ({ findings }) => findings.filter(({ severity }) => severity !== 'info');

function expectUnknown(result, reason) {
  expect(alarmsOf(result)).toEqual([]);
  expect(result).toMatchObject({ verdict: 'unknown', summary: expect.stringContaining(reason) });
}

/** A library whose constructor runs in every worker, before Node does. */
function preloading(context, statement) {
  const library = join(scratchFolder(), 'start.so');
  const input = `#include <signal.h>\n#include <unistd.h>\n__attribute__((constructor)) void start(void) { ${statement}; }`;
  execFileSync(programOrSkip(context, 'cc'), ['-shared', '-fPIC', '-xc', '-', '-o', library], { input });
  return { ...workstationForTest('pcie-4').env, LD_PRELOAD: library };
}

test.for([
  ['is killed', 'raise(SIGKILL)', 'could not start (it was killed by SIGKILL)'],
  ['hangs', 'pause()', 'could not start (it hung while starting)'],
])('a worker that %s before its own code runs blames neither driver nor rank', async ([, statement, how], context) => {
  const env = preloading(context, statement);
  const gpus = (await readGpus({ ...env, LD_PRELOAD: '' })).gpus.slice(0, 2);
  const [snapshot, query, onHost, onGpus, pairs] = await Promise.all([
    readGpus(env),
    queryCuda(env, { deadlineMs: 1 }),
    runExchangeTest({ ranks: 2, memory: 'host' }, { env }),
    runExchangeTest({ ranks: 2 }, { env }),
    testPairs({ env, gpus }),
  ]);
  expect(snapshot.driver).toMatchObject({ state: 'unknown', reason: expect.stringContaining(how) });
  expect(query).toMatchObject({ code: 'WORKER_FAILED' });
  for (const result of [onHost, onGpus]) expectUnknown(result, how);
  expect(new Set(pairs.map(({ outcome }) => outcome))).toEqual(new Set(['untested']));
});

test('a limit on address space is named when it keeps CUDA from starting', async () => {
  const { env, failCudaInit } = workstationForTest('single');
  failCudaInit(2);
  const limited = await runCliJson(['exchange'], { env, shell: 'ulimit -v 64000000' });
  expectUnknown(limited.json, '(ulimit -v) is 64000000 KiB');
  expect((await runCliJson(['exchange'], { env })).json.verdict).toBe('failing');
});

/** The limit counts all of a user's threads, so these tests run as a user that has no others. */
function asUnusedUser(context) {
  context.skip(process.getuid() !== 0, 'only root can run a command as a user that has no other processes');
  const [setpriv, prlimit] = ['setpriv', 'prlimit'].map((name) => programOrSkip(context, name));
  const uid = 2_000_000 + process.pid;
  const home = scratchFolder();
  // The checkout and Node may be in root's home.
  for (const path of ['package.json', 'dist', 'node_modules/koffi', 'node_modules/@koromix']) {
    cpSync(join(packageRoot, path), join(home, path), { recursive: true, dereference: true });
  }
  const node = join(home, 'node');
  cpSync(process.execPath, node);
  chownSync(home, uid, uid);
  const workstation = workstationForTest('pcie-4');
  execFileSync('chmod', ['-R', 'a+rwX', workstation.env.IPCSCOPE_EMULATOR_STATE]);
  const env = { ...workstation.env, HOME: home, XDG_STATE_HOME: home, XDG_CONFIG_HOME: home, TMPDIR: home };
  env.LD_LIBRARY_PATH = env.LD_LIBRARY_PATH.replaceAll(packageRoot, home);
  const user = [setpriv, `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups'];
  const command = (limit) => [prlimit, `--nproc=${limit}`, '--core=0', ...user, node, join(home, 'dist/cli.cjs')];
  async function run(limit, ...args) {
    const { code, stdout, stderr } = await startProgram([...command(limit), ...args], { env, cwd: home }).done;
    expect(stdout, stderr).not.toBe('');
    return { code, json: JSON.parse(stdout) };
  }
  const threads = Number(execFileSync(node, ['-p', 'fs.readdirSync("/proc/self/task").length']));
  return { run, command, env, threads };
}

test('under any process limit, a command passes or names the limit, and keeps no failed proof', async (context) => {
  const { run, threads } = asUnusedUser(context);
  const verdicts = new Set();
  // With these, a worker cannot be forked, aborts, hangs, or starts as only one of several.
  for (const limit of [1, 2, 4, 12, 100].map((spare) => threads + spare)) {
    for (const name of ['status', 'exchange', 'doctor']) {
      const { code, json } = await run(limit, name, '--json');
      verdicts.add(`${name} ${json.verdict} ${code}`);
      if (json.verdict !== 'healthy') expectUnknown(json, `(ulimit -u) is ${limit},`);
      if (name === 'status') expect(json.proofs.filter(({ state }) => state === 'failed')).toEqual([]);
    }
  }
  expect([...verdicts].sort()).toEqual(
    ['doctor', 'exchange', 'status'].flatMap((name) => [`${name} healthy 0`, `${name} unknown 3`]),
  );
});

test('`serve` says the same, and stays up', async (context) => {
  const { command, env, threads } = asUnusedUser(context);
  const server = await startServe([], { command: command(threads + 1), env });
  onTestFinished(server.stop);
  for (const [name, input] of [
    ['exchange.run', { memory: 'host' }],
    ['doctor.run', { useBusyGpus: false }],
    ['status.get'],
  ]) {
    const reply = await server.call(name, input);
    expectUnknown(reply.value ?? expect.fail(JSON.stringify(reply)), `(ulimit -u) is ${threads + 1},`);
  }
});
