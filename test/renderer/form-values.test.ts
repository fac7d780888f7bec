import { expect, test } from 'vitest';
import { ExchangeRequest } from '../../electron/api/exchange-request';
import { toForm, toRequest } from '../../renderer/views/exchange/form-values';

test('the untouched form is a valid request that leaves the choices to the engine', () => {
  expect(ExchangeRequest.parse(toRequest(toForm({})))).toEqual({
    ranks: 4,
    handles: 4,
    memory: 'auto',
    transport: 'auto',
    repeat: 1,
  });
});

test.each([1, 4097, 4096, 3 * 2 ** 20, 2 ** 31])('a request of %i bytes survives the form whole', (sizeBytes) => {
  const request = {
    ranks: 3,
    handles: 9,
    sizeBytes,
    gpus: [2, 0],
    memory: 'gpu',
    transport: 'pidfd',
    fault: { name: 'stall', rank: 0 },
    nofile: 64,
    like: 4242,
    repeat: 5,
    timeoutSeconds: 0.5,
  };
  expect(toRequest(toForm(request))).toEqual(request);
});

test('named GPUs give one rank each, and never fewer than two', () => {
  expect(toForm({ gpus: [0, 1, 2] }).ranks).toBe('3');
  expect(toForm({ gpus: [0] }).ranks).toBe('2');
});

test('a size of zero reaches the engine, to be refused, instead of becoming the default', () => {
  expect(toRequest({ ...toForm({}), size: '0' }).sizeBytes).toBe(0);
});
