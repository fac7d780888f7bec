import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readExchangeModule } from '../../../../native-bridge/probes/builds/exchange-module';
import { FileView } from '../../../../native-bridge/probes/builds/file-view';
import { logicalLines, spell } from '../../../../native-bridge/probes/builds/python-lines';
import { scratchFolder } from '../../../support/cli';
import { writeTree } from '../../../support/file-tree';
import { edited, MODULE, packageFiles, STOCK_CODE } from '../../../support/python-env';

const read = (files) => readExchangeModule(new FileView(), `${writeTree(scratchFolder(), files)}/sglang`)?.module;
const fingerprint = (code) => read(packageFiles(code)).fingerprint;
const normal = (source) => logicalLines(source).map(spell).join('\n');

test('the code is the two functions and what they use, and nothing else', () => {
  const { code, headerFormats } = read(packageFiles());
  expect(code).toContain('LAYOUT = struct.Struct("<QQQ")');
  expect(code).toContain('    if body == b"":\n        return None\n');
  expect(code).not.toMatch(/UNRELATED|Sends one|import/);
  expect(headerFormats).toEqual(['<QQQ']);
});

test.each([
  ['comments', edited(['[fd])', '[fd])  # it\'s "one"\n# at the margin'])],
  ['docstrings', edited(['"""Sends one."""', "r'''Other\n\ndef words(): # here\n'''"])],
  ['spacing', edited(['owner, slot', 'owner ,slot'], [' = ', '='], ['(body)', ' ( body )'])],
  ['blank lines', edited(['\n', '\n  \n'])],
  ['tabs', edited(['    ', '\t'])],
  ['narrower indentation', edited(['    ', '  '])],
  ['CRLF and a BOM', `\uFEFF${edited(['\n', '\r\n'])}`],
  [
    'wrapped lines',
    edited(['pack(owner, slot, 1)', 'pack(\n owner,\n slot,\n 1,\n)'], ['return owner,', 'return owner, \\\n']),
  ],
  ['quotes', edited(['"i"', "'i'"])],
  ['other functions', edited(['return UNRELATED', 'return 7'])],
  ['no last newline', STOCK_CODE.slice(0, STOCK_CODE.indexOf('came[0]') + 7)],
])('it ignores %s', (_, code) => expect(fingerprint(code)).toBe(fingerprint(STOCK_CODE)));

test.each([
  ['the header struct', edited(['<QQQ', '>QQQ'])],
  ['a constant', edited(['slot, 1)', 'slot, 2)'])],
  ['a statement moved into a block', edited(['    return owner', '        return owner'])],
  ['spacing inside a string', edited(['expected one', 'expected  one'])],
  ['a # inside a string', edited(['{len(came)}"', '{len(came)} # x"'])],
  ['a decorator', edited(['def _send_fd', '@retry\ndef _send_fd'])],
  ['a later replacement', `${STOCK_CODE}\nif FAST:\n    _send_fd = print\n`],
])('it sees %s', (_, code) => expect(fingerprint(code)).not.toBe(fingerprint(STOCK_CODE)));

test('a comma that makes a tuple is kept', () => {
  expect(normal('f(a,)\nx = (a,)\ny[a,]\nreturn (a,)\nz = [a,]')).toBe('f(a)\nx = (a,)\ny[a,]\nreturn (a,)\nz = [a]');
});

test('it follows a header that another module of the package defines', () => {
  const code = edited(['LAYOUT = struct.Struct("<QQQ")', 'from ..wire import (\n    OTHER,\n    HEADER as LAYOUT,\n)']);
  const withFormat = (format) => read({ [MODULE]: code, 'sglang/srt/wire.py': `HEADER = Struct("${format}")\n` });
  expect(withFormat('<III').headerFormats).toEqual(['<III']);
  expect(withFormat('<III').fingerprint).not.toBe(withFormat('<QQQ').fingerprint);
});

test.each([
  'sglang/srt/utils/cuda_vmm_utils.py',
  'sglang/srt/utils/vmm_common.py',
  'sglang/srt/distributed/device_communicators/vmm_utils.py',
  'sglang/srt/distributed/device_communicators/custom_all_reduce_vmm_utils.py',
  'sglang/srt/mem_cache/shared_kv.py',
])('it finds either pair of names in %s', (module) => {
  for (const code of [STOCK_CODE, edited(['_send_fd', 'send_fd'], ['_recv_fd', 'recv_fd'])]) {
    expect(read(packageFiles(code, module)).path).toMatch(module);
  }
});

test('a module that only imports the functions is passed over, and so is the weight cache', () => {
  const shim = { [MODULE]: 'from sglang.srt.utils.vmm_common import send_fd, recv_fd\n' };
  expect(read({ ...shim, 'sglang/srt/utils/vmm_common.py': STOCK_CODE }).path).toMatch('vmm_common.py');
  expect(read({ 'sglang/srt/weight_cache/transport.py': edited(['got header=', 'got ']) })).toBeUndefined();
});

test('any text can be read, and normal code stays as it is', () => {
  const pieces = ['"', "'", '"""', '\\', '\n', ' ', '\t', '#', '(', ')', '[', ',', 'a', 'f', '1', '.', ':', '=', 'é'];
  const text = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(''));
  fc.assert(
    fc.property(text, (source) => logicalLines(source).every(({ depth, tokens }) => depth >= 0 && tokens.length > 0)),
    { seed: 4 },
  );
  expect(normal(normal(STOCK_CODE))).toBe(normal(STOCK_CODE));
});
