// NVIDIA's own libraries, on a machine that has no GPU for them.
import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCliJson, scratchFolder } from '../support/cli';
import { toolOrSkip } from '../support/find-program';

const SONAMES = ['libcuda.so.1', 'libnvidia-ml.so.1'];

function folderOf(make) {
  const folder = scratchFolder();
  for (const soname of SONAMES) make(join(folder, soname), soname);
  return folder;
}

function realDriver(context) {
  context.skip(['/proc/driver/nvidia', '/dev/dxg'].some(existsSync), 'this machine has an NVIDIA driver of its own');
  return toolOrSkip(context, 'nvidia-debian', 'lib');
}

/** What the CUDA toolkit links against, and what a job finds when that folder is left on LD_LIBRARY_PATH. */
function stubs(context) {
  const folder = toolOrSkip(context, 'nvidia-sdk', 'lib/stubs');
  return folderOf((path, soname) => symlinkSync(join(folder, soname.replace(/\.1$/, '')), path));
}

const unloadable = () => folderOf((path) => writeFileSync(path, ''));

/** As root, NVIDIA's libraries create /dev/nvidiactl and try to load their kernel module. */
const HARMLESS = process.getuid() ? '' : 'set -- setpriv --bounding-set=-mknod,-sys_module --inh-caps=-all "$@"';

const run = (folder, ...args) => runCliJson(args, { env: { LD_LIBRARY_PATH: folder }, shell: HARMLESS });

test.for([
  ['the real driver', realDriver, 'no-gpu', 'cuInit: CUDA_ERROR_NO_DEVICE'],
  ['the toolkit’s stubs', stubs, 'driver-missing', 'cuInit: CUDA_ERROR_STUB_LIBRARY'],
  ['a library that does not load', unloadable, 'driver-missing', 'dlopen(libcuda.so.1): LIBRARY_MISSING'],
])(
  'with %s, an exchange on GPU memory names the cause and exits 3',
  async ([, libraries, cause, evidence], context) => {
    const { code, json } = await run(libraries(context), 'exchange', '--memory', 'gpu');
    expect(json).toMatchObject({ verdict: 'unknown', emulated: false, findings: [{ cause }] });
    expect(json.findings[0].evidence[0]).toContain(evidence);
    expect(code).toBe(3);
  },
);

test.for([
  ['the real driver', realDriver, 'not-loaded', 'nvmlInit: NVML_ERROR_DRIVER_NOT_LOADED'],
  ['the toolkit’s stubs', stubs, 'not-loaded', 'nvmlInit: NVML_ERROR_DRIVER_NOT_LOADED'],
  ['a library that does not load', unloadable, 'absent', 'dlopen(libnvidia-ml.so.1): LIBRARY_MISSING'],
])('with %s, status names the cause and exits 3', async ([, libraries, state, evidence], context) => {
  const { code, json } = await run(libraries(context), 'status');
  expect(json).toMatchObject({ verdict: 'unknown', emulated: false, driver: { state }, gpus: [] });
  expect(json.findings).toMatchObject([{ cause: 'driver-missing' }]);
  expect(json.findings[0].evidence[0]).toContain(evidence);
  expect(code).toBe(3);
});

test('with the real driver, a plain exchange tests host memory', async (context) => {
  const { code, json } = await run(realDriver(context), 'exchange', '--ranks', '2');
  expect(json.exchange).toMatchObject({ memory: 'host', transfers: { expected: 8, verified: 8 } });
  expect(code).toBe(0);
});
