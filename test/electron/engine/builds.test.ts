import { readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { BuildsResult } from '../../../electron/api/builds';
import { runBuilds } from '../../../electron/engine/builds';
import { scratchFolder } from '../../support/cli';
import { writeTree } from '../../support/file-tree';
import { edited, emptyVenv, install, MODULE, packageFiles, STOCK_CODE, venvWith } from '../../support/python-env';

const run = async (venvs, options = {}) =>
  BuildsResult.parse(
    await runBuilds({ env: process.env, pythons: venvs.map(({ python }) => python), test: false, ...options }),
  );
const causes = ({ findings }) => findings.map(({ cause, severity }) => `${severity} ${cause}`);

describe('reading', () => {
  test('environments that differ only in comments agree', async () => {
    const result = await run([venvWith(), venvWith(`# another header\n${STOCK_CODE}`)]);
    expect(result).toMatchObject({ verdict: 'healthy', findings: [], diffs: [] });
  });

  test('different code is build-skew, with the diff and the odd one named', async () => {
    const venvs = [venvWith(edited(['<QQQ', '<III']), '0.6.0'), venvWith(), venvWith()];
    const result = await run(venvs);
    expect(causes(result)).toEqual(['error build-skew']);
    expect(result.summary).toContain(`${venvs[0].python} differs from`);
    expect(result.findings[0].fingerprints).toHaveLength(3);
    expect(result.diffs).toHaveLength(1);
    expect(result.diffs[0].diff).toContain('-LAYOUT = struct.Struct("<QQQ")\n+LAYOUT = struct.Struct("<III")');
  });

  test('another version with the same code is only a warning', async () => {
    expect(causes(await run([venvWith(), venvWith(STOCK_CODE, '0.5.10')]))).toEqual(['warning build-skew']);
  });

  test('an edit is build-modified, confirmed by an untouched copy of the same version', async () => {
    const touched = venvWith();
    writeTree(touched.site, { [MODULE]: edited(['[fd]', '[fd, fd]']) });
    expect((await run([touched])).findings).toMatchObject([{ cause: 'build-modified', confidence: 'likely' }]);
    expect((await run([venvWith(), touched])).findings).toMatchObject([
      { cause: 'build-skew' },
      { cause: 'build-modified', confidence: 'confirmed' },
    ]);
  });

  test('an edit that an untouched copy shows to be outside the code is only information', async () => {
    const touched = venvWith();
    writeTree(touched.site, { [MODULE]: `# a remark\n${STOCK_CODE}` });
    expect(causes(await run([venvWith(), touched]))).toEqual(['info build-modified']);
  });

  test('a bare copy of the package, with no version, does not differ from one that has a version', async () => {
    const folder = scratchFolder();
    writeTree(folder, packageFiles());
    expect((await run([venvWith(), { python: `${folder}/sglang` }])).verdict).toBe('healthy');
  });

  test('no sglang, or no ranks, is unknown and not healthy', async () => {
    expect(await run([venvWith(), emptyVenv()])).toMatchObject({
      verdict: 'unknown',
      summary: expect.stringContaining('not installed'),
    });
    expect(await run([], { jobs: [] })).toMatchObject({
      verdict: 'unknown',
      summary: expect.stringContaining('--python'),
    });
  });
});

describe('testing', () => {
  test('stock code works both ways, without torch or the package, and leaves no bytecode', async () => {
    const venv = venvWith();
    const result = await run([venv], { test: true });
    expect(result.verdict).toBe('healthy');
    const { send, receive } = result.environments[0].test.value;
    expect([send.ok, receive.ok]).toEqual([true, true]);
    expect(send.packets.map(({ header }) => header.baseIdx)).toEqual(['0', '1', '2']);
    expect(send.packets[1]).toMatchObject({
      length: 24,
      hex: '050000000000000001000000000000000100000000000000',
      flags: [],
    });
    expect(readdirSync(venv.site, { recursive: true }).join()).not.toContain('__pycache__');
  });

  test('public names, a helper, a header from another module and stray printing all work', async () => {
    const venv = emptyVenv();
    const code = edited(
      ['_send_fd', 'send_fd'],
      ['_recv_fd', 'recv_fd'],
      [
        'LAYOUT = struct.Struct("<QQQ")',
        'from sglang.srt.wire import HEADER as LAYOUT, Heavy\ndef wrap(fd):\n    print(fd)\n    return [fd]',
      ],
      ['"i", [fd])', '"i", wrap(fd))'],
    );
    const wire =
      'import torch\nfrom struct import Struct\nHEADER: Struct = Struct("<QQQ")\nclass Heavy(torch.nn.Module): pass\n';
    install(venv.site, { files: { 'sglang/__init__.py': '', [MODULE]: code, 'sglang/srt/wire.py': wire } });
    expect((await run([venv], { test: true })).verdict).toBe('healthy');
  });

  test.each([
    [
      'sender-batches-fds',
      'send',
      [
        ['[fd]', '[fd] * 3'],
        ['slot, 1)', 'slot, 3)'],
      ],
      'header=3, ancillary=2',
    ],
    ['sender-omits-fd', 'send', [['[(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)]', '[]']], 'header=1, ancillary=0'],
    ['header-layout-skew', 'send', [['<QQQ', '>QQQ']], 'header=72057594037927936'],
    ['header-layout-skew', 'send', [['<QQQ', '<QII']], 'truncated fd header: 16 < 24'],
    ['header-layout-skew', 'send', [['<QQQ', '<QQQ8x']], 'MSG_TRUNC'],
    ['header-layout-skew', 'send', [['pack(owner, slot', 'pack(slot, owner']], 'came out as rank 0, index 5'],
    [
      'missing-fds',
      'send',
      [['    rights =', '    if slot == 1: return\n    rights =']],
      '3 fds went in and 2 came out',
    ],
    [
      'sender-batches-fds',
      'send',
      [
        ['fd: int, owner', 'fds: list, owner'],
        ['[fd]', 'fds'],
        ['slot, 1)', 'slot, len(fds))'],
      ],
      'header=3, ancillary=2',
    ],
    [
      'sender-batches-fds',
      'send',
      [
        ['[fd]', '[fd, fd]'],
        ['    rights =', '    torch.cuda.synchronize()\n    rights ='],
      ],
      'ancillary=2',
    ],
    ['import-failed', 'send', [['[fd]', '[0]']], 'not the one that went in'],
    ['control-truncated', 'receive', [['socket.CMSG_SPACE(4)', '0']], 'header=1, ancillary=0'],
    ['exchange-failed', 'receive', [['came[0]', 'came[1]']], 'IndexError'],
  ])('%s is named from what its %s code does (%#)', async (cause, direction, edits, message) => {
    const result = await run([venvWith(edited(...edits))], { test: true });
    expect(causes(result)).toEqual([`error ${cause}`]);
    expect(result.environments[0].test.value[direction]).toMatchObject({
      ok: false,
      message: expect.stringContaining(message),
    });
  });

  test.each([
    [
      'reorders sglang’s parameters',
      [
        ['fd: int, owner: int, slot:', '*, base_idx, src_rank, fd:'],
        ['pack(owner, slot', 'pack(src_rank, base_idx'],
      ],
    ],
    ['logs through torch', [['    rights =', '    print(torch.distributed.get_rank())\n    rights =']]],
    [
      'imports a re-exported helper as it runs',
      [['    rights =', '    from sglang.srt.utils import note\n    note(fd)\n    rights =']],
    ],
    ['uses another installed package', [['    rights =', '    import neighbour\n    rights =']]],
    [
      'names its fields',
      [
        ['    return owner, slot, came[0]', '    return Got(owner, slot, came[0])'],
        [
          'UNRELATED = ',
          'from typing import NamedTuple\nclass Got(NamedTuple):\n    a: int\n    b: int\n    c: torch.Tensor\nUNRELATED = ',
        ],
      ],
    ],
  ])('sound code that %s passes', async (_, edits) => {
    const venv = venvWith(edited(...edits));
    writeTree(venv.site, {
      'neighbour.py': '',
      'sglang/srt/utils/__init__.py': 'raise SystemExit("imported")\nfrom .common import *\n',
      'sglang/srt/utils/common.py': 'import absent\ndef note(what): pass\n',
    });
    expect(await run([venv], { test: true })).toMatchObject({ verdict: 'healthy' });
  });

  test('a second copy of the code is fingerprinted, checked against RECORD and tested', async () => {
    const copy = 'sglang/srt/mem_cache/paged/pool.py';
    const [stock, touched] = [emptyVenv(), emptyVenv()];
    for (const { site } of [stock, touched]) install(site, { files: { ...packageFiles(), [copy]: STOCK_CODE } });
    writeTree(touched.site, { [copy]: edited(['[fd]', '[fd, fd]']) });
    const result = await run([touched, stock], { test: true });
    expect(causes(result)).toEqual(['error sender-batches-fds', 'error build-skew', 'warning build-modified']);
    expect(result.environments[0].test.value.send.path).toBe(`${touched.site}/${copy}`);
    expect(result.findings[1].summary).toContain(`${touched.python} differs from`);
  });

  test('a venv that has lost its interpreter is read, and not tested', async () => {
    const { folder, python } = venvWith();
    rmSync(python);
    const result = await run([{ python: folder }], { test: true });
    expect(result.environments[0].build.value.version).toBe('0.5.9');
    expect(result).toMatchObject({ verdict: 'unknown', summary: expect.stringContaining('is gone') });
  });

  test('code that never returns is killed and named', async () => {
    const result = await run([venvWith(edited(['    rights =', '    import time; time.sleep(600)\n    rights =']))], {
      test: true,
      timeoutSeconds: 1,
    });
    expect(result.findings[0].cause).toBe('peer-stalled');
    expect(result.environments[0].test.value.send.fault).toBe('hung');
  });

  test.each([
    ['needs torch’s answers', edited(['pack(owner,', 'pack(int(torch.tensor(owner)),']), 'a mock in place of torch'],
    ['needs an absent package', edited(['    rights =', '    import absent\n    rights =']), 'absent'],
    ['has another signature', edited(['def _recv_fd(link)', 'def _recv_fd(link, expected)']), 'expected'],
    ['does not parse', `${STOCK_CODE}\nnot python at all\n`, 'SyntaxError'],
  ])('code that %s is untested, not broken', async (_, code, reason) => {
    const result = await run([venvWith(code)], { test: true });
    expect(result).toMatchObject({ verdict: 'unknown', findings: [], summary: expect.stringContaining(reason) });
  });
});
