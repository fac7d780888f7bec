import { Refusal } from '../../native-bridge/evidence/refusal';
import { messageOf } from '../../native-bridge/evidence/values';
import { calls, type CallName, type Handlers, type Reply } from './contract';
import { parseInput } from './call';

const isCallName = (name: unknown): name is CallName => typeof name === 'string' && Object.hasOwn(calls, name);

/** Every call to the engine comes through here. Its input is checked, and so is its answer. */
export async function dispatch(handlers: Handlers, name: unknown, input: unknown, signal: AbortSignal): Promise<Reply> {
  if (!isCallName(name)) return { ok: false, message: `There is no call named ${String(name)}.` };
  try {
    const handler = handlers[name] as (input: unknown, signal: AbortSignal) => unknown;
    return { ok: true, value: calls[name].output.parse(await handler(parseInput(calls[name].input, input), signal)) };
  } catch (error) {
    if (signal.aborted && !(error instanceof Refusal)) return { ok: false, message: 'The call was cancelled.' };
    if (!(error instanceof Refusal)) console.error(`ipcscope: ${name} failed:`, error);
    const message = messageOf(error);
    return { ok: false, message: error instanceof Refusal ? message : `Internal error; please report it. ${message}` };
  }
}
