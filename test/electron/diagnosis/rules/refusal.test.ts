import { expect, test } from 'vitest';
import { matrixOf } from '../../../../electron/diagnosis/rules/pairs/matrix';
import { doubtAboutRun } from '../../../../electron/diagnosis/rules/pairs/verdict';
import { isUnavailable } from '../../../../electron/diagnosis/rules/exchange/call';
import { ok, unread } from '../../../../native-bridge/evidence/values';
import { sampleDoctor, sampleExchange, sampleSnapshot } from '../../../support/sample-runs';
import { scratchHistory } from '../../../support/scratch-history';

const failed = (rank, phase, call, code, more = {}) => ({
  rank,
  phase,
  kind: 'call',
  message: '',
  call,
  code,
  ...more,
});
const atOwner = (call, code, more?) => failed(0, 'allocate', call, code, more);
const atImporter = (call, code, more?) => failed(1, 'import', call, code, { peer: 0, ...more });

const NO_P2P = { peerAccess: false };
const FULL_TABLE = { fdTableFull: { open: 64, limit: 64 } };

function doctorWith(transport, error) {
  const p2p = error.peerAccess === undefined ? unread('unsupported', '') : ok({ advertised: error.peerAccess });
  const snapshot = sampleSnapshot({ pairs: [{ a: 0, b: 1, ancestor: ok('switch'), p2p, nvlinks: 0 }] });
  const outcome = error.phase === 'allocate' ? 'unexported' : 'refused';
  return sampleDoctor({ matrix: matrixOf([{ from: 0, to: 1, transport, outcome, error }], snapshot) });
}

function exchangeWith(transport, ...errors) {
  const pairs = errors[0].phase === 'allocate' ? [] : [{ from: 0, to: 1, state: 'failed', verified: 0 }];
  return sampleExchange({ exchange: { transport, outcome: 'failed', pairs, errors } });
}

async function proofsOf(run) {
  const { history } = scratchHistory();
  await history.keep(run);
  return (await history.proofs(sampleSnapshot())).map(({ state }) => state);
}

test.each([
  ['fabric', atOwner('cuMemCreate', 'CUDA_ERROR_NOT_PERMITTED'), true, ['unavailable']],
  ['fabric', atOwner('cuMemCreate', 'CUDA_ERROR_NOT_SUPPORTED'), true, ['unavailable']],
  ['fabric', atImporter('cuMemImportFromShareableHandle', 'CUDA_ERROR_NOT_PERMITTED'), true, ['unavailable']],
  ['legacy-ipc', atOwner('cuIpcGetMemHandle', 'CUDA_ERROR_NOT_SUPPORTED'), true, ['unavailable']],
  ['legacy-ipc', atImporter('cuIpcOpenMemHandle', 'CUDA_ERROR_TOO_MANY_PEERS'), true, ['unavailable']],
  ['legacy-ipc', atImporter('cuIpcOpenMemHandle', 'CUDA_ERROR_PEER_ACCESS_UNSUPPORTED', NO_P2P), true, ['unavailable']],
  ['pidfd', atImporter('pidfd_getfd', 'EPERM'), true, ['unavailable']],
  ['posix-fd', atImporter('cuMemImportFromShareableHandle', 'CUDA_ERROR_UNKNOWN'), false, ['failed']],
  // The test's own limit makes it fail, and proves nothing about the link.
  ['pidfd', atImporter('pidfd_getfd', 'EMFILE'), false, []],
  ['pidfd', atImporter('pidfd_getfd', 'EMFILE', NO_P2P), false, []],
  ['fabric', atOwner('cuMemCreate', 'CUDA_ERROR_OPERATING_SYSTEM', FULL_TABLE), false, []],
])('doctor, exchange and their stored proofs agree on a refusal over %s (%#)', async (over, error, lacks, proofs) => {
  const [doctor, exchange] = [doctorWith(over, error), exchangeWith(over, error)];
  expect([doctor.matrix[0].outcome === 'unavailable', isUnavailable(exchange.exchange)]).toEqual([lacks, lacks]);
  expect([await proofsOf(doctor), await proofsOf(exchange)]).toEqual([proofs, proofs]);
});

test('the lack of P2P does not excuse a failed export', () => {
  const error = atOwner('cuMemExportToShareableHandle', 'CUDA_ERROR_UNKNOWN');
  const pairs = [{ a: 0, b: 1, ancestor: ok('switch'), p2p: ok({ advertised: false }), nvlinks: 0 }];
  const tested = { from: 0, to: 1, transport: 'posix-fd', outcome: 'unexported', error };
  expect(matrixOf([tested], sampleSnapshot({ pairs }))).toMatchObject([{ outcome: 'unexported' }]);
});

test('an exchange is unavailable only if nothing else went wrong', () => {
  const refused = atOwner('cuMemCreate', 'CUDA_ERROR_NOT_PERMITTED');
  const waited = { rank: 1, peer: 0, phase: 'exchange', kind: 'timeout', message: '' };
  const died = { rank: 1, phase: 'start', kind: 'exit', message: '' };
  expect(isUnavailable(exchangeWith('fabric', refused, waited).exchange)).toBe(true);
  expect(isUnavailable(exchangeWith('fabric', refused, died).exchange)).toBe(false);
  expect(isUnavailable(sampleExchange().exchange)).toBe(false);
});

test('doctor is not healthy when no handle of any kind could be made', () => {
  const run = doctorWith('legacy-ipc', atOwner('cuIpcGetMemHandle', 'CUDA_ERROR_NOT_SUPPORTED'));
  expect(doubtAboutRun(run, false)).toMatch(/No memory was shared/);
});
