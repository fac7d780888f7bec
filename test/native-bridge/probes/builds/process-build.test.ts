import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inspectProcess, readBuildOfProcess } from '../../../../native-bridge/probes/builds/build';
import { planBuildTest } from '../../../../native-bridge/probes/builds/build-test';
import { scratchFolder } from '../../../support/cli';
import { writeTree } from '../../../support/file-tree';
import { edited, emptyVenv, install, MODULE, packageFiles, REAL_PYTHON, venvWith } from '../../../support/python-env';

const WAIT = 'import os, sys; print(os.getpid(), flush=True); sys.stdin.read()';

/** Starts a command that prints a pid and lives until its input closes. */
async function start(file, args, options = {}) {
  const child = spawn(file, args, {
    cwd: scratchFolder(),
    env: { PATH: process.env.PATH },
    stdio: ['pipe', 'pipe', 'inherit'],
    ...options,
  });
  onTestFinished(() => void child.stdin.end());
  const [line] = await once(child.stdout, 'data');
  return { child, pid: Number(line) };
}

const locationOf = ({ pid }) => inspectProcess(pid).build.value?.location;

test('a venv is known by the command, by the PATH, or under a title by VIRTUAL_ENV', async () => {
  const { python, folder, site } = venvWith();
  const processes = await Promise.all([
    start(python, ['-c', WAIT]),
    start('bin/python', ['-c', WAIT], { cwd: folder }),
    start('python', ['-c', WAIT], { env: { PATH: `${folder}/bin` } }),
    start(python, ['-c', WAIT], { argv0: 'sglang::scheduler_TP0', env: { VIRTUAL_ENV: folder } }),
  ]);
  expect(processes.map(locationOf)).toEqual(Array(4).fill(`${site}/sglang`));
});

test('a titled rank with no environment left runs what its launcher runs', async () => {
  const { python, site } = venvWith();
  const launch = `import subprocess, sys; subprocess.run(["sglang::scheduler_TP1", "-c", sys.argv[1]], executable=sys.argv[2], env={})`;
  expect(locationOf(await start(python, ['-c', launch, WAIT, REAL_PYTHON]))).toBe(`${site}/sglang`);
});

test('the working folder, the script’s folder and PYTHONPATH shadow the venv as they do in Python', async () => {
  const { python, site } = venvWith();
  const checkout = writeTree(scratchFolder(), { ...packageFiles(), 'serve.py': WAIT });
  const elsewhere = writeTree(scratchFolder(), { 'serve.py': WAIT, 'sglang/README.md': 'a clone, not a package' });
  const cases = [
    [checkout, ['-X', 'utf8', '-uc', WAIT], { cwd: checkout }],
    [checkout, ['-W', 'ignore', `${checkout}/serve.py`], {}],
    [checkout, [`${elsewhere}/serve.py`], { cwd: checkout, env: { PYTHONPATH: '.' } }],
    [site, [`${elsewhere}/serve.py`], { cwd: checkout }],
    [site, ['-I', '-c', WAIT], { cwd: checkout, env: { PYTHONPATH: checkout } }],
  ];
  for (const [expected, args, options] of cases) {
    expect(locationOf(await start(python, args, options)), args.join(' ')).toBe(`${expected}/sglang`);
  }
});

const canUnshare = spawnSync('unshare', ['-Urm', 'true']).status === 0;

test('a rank in a mount namespace is read through its own root, and its code is not run outside', async ({ skip }) => {
  skip(!canUnshare, 'this user may not make namespaces');
  const [{ python, site }, inside] = [emptyVenv(), scratchFolder()];
  install(site, { version: '1.0' });
  install(inside, { version: '2.0' });
  const { pid } = await start('unshare', [
    '-Urm',
    'sh',
    '-c',
    'mount --bind "$1" "$2" && exec "$3" -c "$4"',
    'sh',
    inside,
    site,
    python,
    WAIT,
  ]);
  const { interpreter, build } = inspectProcess(pid);
  expect(build.value.version).toBe('2.0');
  expect(planBuildTest(interpreter, build.value, pid).reason).toMatch('container');
});

test('the cached build is what the process first showed, even after it has exited', async () => {
  const { python, site } = venvWith();
  const { pid, child } = await start(python, ['-c', WAIT]);
  const first = readBuildOfProcess(pid);
  expect(first.value.changedSinceStart).toBeUndefined();

  await expect
    .poll(
      () => {
        writeTree(site, { [MODULE]: edited(['<QQQ', '<QQI']) });
        return inspectProcess(pid).build.value;
      },
      { interval: 300 },
    )
    .toMatchObject({
      changedSinceStart: true,
      module: { value: { path: join(site, MODULE), headerFormats: ['<QQI'] } },
    });
  child.stdin.end();
  await once(child, 'exit');
  expect(readBuildOfProcess(pid)).toBe(first);
  expect(inspectProcess(pid).build).toMatchObject({ state: 'failed' });
});
