import type { ExchangeRequestInput } from '../../../electron/api/exchange-request';
import { call } from '../../connection/engine';
import { askBeforeExchange } from '../../state/busy-gpus';
import { engine } from '../../state/machine';
import { createRun } from '../../state/run';
import { createTabStore } from '../../state/store';
import { view } from '../../state/tab';
import { toForm } from './form-values';

export const exchangeForm = createTabStore('exchange-form', toForm({}));
export const moreOptionsOpen = createTabStore('more-options', false);

export const exchangeRun = createRun(engine.exchange);

export function runExchange(request: ExchangeRequestInput): void {
  const ask = () => askBeforeExchange(request);
  void exchangeRun.start(() => call('exchange.run', request), ask);
}

export function fillForm(request: ExchangeRequestInput): void {
  const { sizeBytes, gpus, nofile, like, repeat = 1, timeoutSeconds } = request;
  exchangeForm.set(toForm(request));
  // Or the next run would take settings that the operator cannot see.
  if (sizeBytes || gpus || nofile || like || repeat > 1 || timeoutSeconds) moreOptionsOpen.set(true);
  view.set('exchange');
}

export function fillAndRun(request: ExchangeRequestInput): void {
  fillForm(request);
  runExchange(request);
}
