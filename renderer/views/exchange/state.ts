import type { Payload } from '../../../electron/api/contract';
import type { ExchangeResult } from '../../../electron/api/exchange';
import type { ExchangeRequestInput } from '../../../electron/api/exchange-request';
import { messageOf } from '../../../native-bridge/evidence/values';
import { call } from '../../connection/engine';
import { askBeforeExchange } from '../../state/busy-gpus';
import { createStore } from '../../state/store';
import { createTask } from '../../state/task';
import { complain } from '../../state/toast';
import { view } from '../../state/view';
import { toForm } from './form-values';

export const exchangeForm = createStore(toForm({}));
export const moreOptionsOpen = createStore(false);

export const exchangeRun = createTask<ExchangeResult>();
export const exchangeProgress = createStore<Payload<'exchange.progress'> | undefined>(undefined);

export function runExchange(request: ExchangeRequestInput): void {
  if (exchangeRun.get().running) return complain('An exchange is already running. Wait for it, or cancel it.');
  askBeforeExchange(request).then(
    (answer) => {
      if (answer === 'cancel' || exchangeRun.get().running) return;
      exchangeProgress.set(undefined);
      void exchangeRun.run(() => call('exchange.run', request));
    },
    (error: unknown) => exchangeRun.set({ error: messageOf(error) }),
  );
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
