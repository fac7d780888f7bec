import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readBuild } from '../../../../native-bridge/probes/builds/build';
import { FileView } from '../../../../native-bridge/probes/builds/file-view';
import { interpreterNamed } from '../../../../native-bridge/probes/builds/interpreter';
import { scratchFolder } from '../../../support/cli';
import { writeTree } from '../../../support/file-tree';
import { emptyVenv, install, MODULE, packageFiles, PYTHON_VERSION, venvWith } from '../../../support/python-env';

const read = (name, env = {}) => readBuild(interpreterNamed(name, env, scratchFolder()));
const lib = `lib/python${PYTHON_VERSION}`;

/** An installation of Python that is never run. */
const prefix = () => writeTree(scratchFolder(), { 'bin/python3': '', [`${lib}/os.py`]: '' });

describe('finding the package', () => {
  test('a venv, by its interpreter, its folder, its bin folder, a bare name or its site-packages', () => {
    const { folder, python, site } = venvWith();
    for (const name of [python, folder, `${folder}/bin`, 'python', site, '~/bin/python']) {
      expect(read(name, { PATH: `/nowhere:${folder}/bin`, HOME: folder }).value).toMatchObject({
        version: '0.5.9',
        location: `${site}/sglang`,
        editable: false,
        module: { value: { path: join(site, MODULE) } },
        matchesRecord: { value: true },
      });
    }
  });

  test.each([
    ['conda', `${lib}/site-packages`],
    ['pip on Debian', `local/${lib}/dist-packages`],
    ['a Debian package', 'lib/python3/dist-packages'],
    ['Fedora', `local/lib64/python${PYTHON_VERSION}/site-packages`],
  ])('the layout of %s', (_, site) => {
    const root = prefix();
    install(join(root, site));
    expect(read(`${root}/bin/python3`).value.location).toBe(join(root, site, 'sglang'));
  });

  test('PYTHONPATH comes before the user’s site, and that before the system’s, which a venv sees only if told to', () => {
    const [root, HOME, PYTHONPATH] = [prefix(), scratchFolder(), scratchFolder()];
    install(join(root, lib, 'site-packages'), { version: '1' });
    install(join(HOME, '.local', lib, 'site-packages'), { version: '2' });
    install(PYTHONPATH, { version: '3' });
    const base = `${root}/bin/python3`;
    expect(read(base, { HOME, PYTHONPATH }).value.version).toBe('3');
    expect(read(base, { HOME }).value.version).toBe('2');
    expect(read(base, { HOME, PYTHONNOUSERSITE: '1' }).value.version).toBe('1');
    expect(read(emptyVenv({ base, system: true }).python).value.version).toBe('1');
    expect(read(emptyVenv({ base }).python, { HOME })).toMatchObject({ state: 'unsupported' });
  });

  test('a pyenv shim leads to the chosen version', () => {
    const root = writeTree(scratchFolder(), { 'shims/python': '#!/bin/sh\n', version: 'mine\n' });
    install(emptyVenv({ folder: `${root}/versions/mine` }).site);
    expect(read('python', { PATH: `${root}/shims` }).value.location).toMatch('versions/mine/');
  });

  test.each([
    ['a .pth file', (source) => ({ '__editable__.sglang-0.5.9.pth': `# note\n${source}\n` })],
    [
      'a setuptools finder',
      (source) => ({
        '__editable__.sglang-0.5.9.pth': 'import __editable___sglang_finder; __editable___sglang_finder.install()',
        '__editable___sglang_finder.py': `MAPPING: dict[str, str] = {'other': '/x', 'sglang': '${source}/sglang'}\n`,
      }),
    ],
    [
      'direct_url.json',
      (source) => ({
        'sglang-0.5.9.dist-info/direct_url.json': JSON.stringify({
          url: encodeURI(`file://${source}`),
          dir_info: { editable: true },
        }),
      }),
    ],
    ['an egg-link', (source) => ({ 'sglang.egg-link': `${source}\n.` })],
  ])('an editable install by %s', (_, pointer) => {
    const { python, site } = emptyVenv();
    const source = writeTree(`${scratchFolder()}/my checkout`, {
      ...packageFiles(),
      'sglang/version.py': '__version__ = "0.6.0.dev1"\n',
    });
    install(site, { files: {} });
    writeTree(site, pointer(source));
    expect(read(python).value).toMatchObject({
      version: '0.6.0.dev1',
      location: `${source}/sglang`,
      editable: true,
      module: { state: 'ok' },
      matchesRecord: { state: 'unsupported' },
    });
  });

  test('absolute links are followed inside the root that the process sees', () => {
    const root = writeTree(scratchFolder(), { 'opt/base/bin/python3': '' });
    install(emptyVenv({ folder: `${root}/opt/venv`, base: '/opt/base/bin/python3' }).site);
    symlinkSync('/opt/venv', `${root}/venv`);
    symlinkSync('/loop', `${root}/loop`);
    const build = readBuild({
      files: new FileView(root),
      executable: '/venv/bin/python',
      firstPaths: ['/loop'],
      cwd: '/',
      variables: {},
    });
    expect(build.value).toMatchObject({
      location: `/venv/${lib}/site-packages/sglang`,
      matchesRecord: { value: true },
    });
  });

  test('what is no Python is refused by name', () => {
    expect(() => read('/no/such/python')).toThrow('there is no Python at "/no/such/python"');
    expect(() => read('')).toThrow('there is no Python');
    expect(() => read(`${venvWith().folder}/pyvenv.cfg`)).toThrow('not a Python interpreter');
  });
});

test('an edit after the install no longer matches RECORD', () => {
  const { python, site } = venvWith();
  appendFileSync(join(site, MODULE), '# touched\n');
  expect(read(python).value.matchesRecord).toEqual({ state: 'ok', value: false });
});

test('a build from before the fd exchange has a version and no code, and sglang-router is not sglang', () => {
  const { python, site } = emptyVenv();
  install(site, { version: '0.4.1', files: { 'sglang/__init__.py': '' } });
  writeTree(site, { 'sglang_router-9.0.dist-info/METADATA': 'Version: 9.0\n' });
  expect(read(python).value).toMatchObject({ version: '0.4.1', module: { state: 'unsupported' } });
});

test('reading runs nothing, and does not wait on a pipe', () => {
  const { python, site, folder } = venvWith();
  const trace = `${folder}/ran`;
  const trap = `import os; os.mkdir(${JSON.stringify(trace)})\n`;
  writeTree(site, { 'trap.pth': trap, 'sitecustomize.py': trap });
  rmSync(python);
  writeTree(folder, { 'bin/python': `#!/bin/sh\nmkdir ${trace}\n` });
  execFileSync('chmod', ['+x', python]);
  execFileSync('mkfifo', [`${site}/pipe.pth`]);
  mkdirSync(`${site}/folder.pth`);
  expect(read(python).value.version).toBe('0.5.9');
  expect(existsSync(trace)).toBe(false);
});
