// The form holds text, as it was typed. These turn it into a request and back.
import type { ExchangeRequestInput } from '../../../electron/api/exchange-request';
import type { FaultName } from '../../../native-bridge/evidence/exchange';

const UNITS = { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
type Unit = keyof typeof UNITS;

const text = (value?: number) => (value === undefined ? '' : String(value));
const number = (value: string) => (value.trim() ? Number(value) : undefined);

export function toForm(request: ExchangeRequestInput) {
  const { sizeBytes, gpus, fault } = request;
  const unit: Unit = sizeBytes
    ? ((['GiB', 'MiB', 'KiB'] as const).find((name) => sizeBytes % UNITS[name] === 0) ?? 'B')
    : 'MiB';
  return {
    ranks: text(request.ranks ?? (gpus ? Math.max(2, gpus.length) : 4)),
    handles: text(request.handles ?? 4),
    size: text(sizeBytes && sizeBytes / UNITS[unit]),
    unit,
    gpus: gpus?.join(',') ?? '',
    memory: request.memory ?? 'auto',
    transport: request.transport ?? 'auto',
    fault: (fault?.name ?? 'none') as FaultName | 'none',
    faultRank: text(fault?.rank ?? 1),
    nofile: text(request.nofile),
    like: text(request.like),
    repeat: text(request.repeat ?? 1),
    timeout: text(request.timeoutSeconds),
  };
}
export type FormValues = ReturnType<typeof toForm>;

export function toRequest(form: FormValues): ExchangeRequestInput {
  const size = number(form.size);
  return {
    ranks: number(form.ranks),
    handles: number(form.handles),
    sizeBytes: size && Math.ceil(size * UNITS[form.unit]),
    gpus: form.gpus.match(/\d+/g)?.map(Number),
    memory: form.memory,
    transport: form.transport,
    fault: form.fault === 'none' ? undefined : { name: form.fault, rank: Number(form.faultRank) },
    nofile: number(form.nofile),
    like: number(form.like),
    repeat: number(form.repeat),
    timeoutSeconds: number(form.timeout),
  };
}
