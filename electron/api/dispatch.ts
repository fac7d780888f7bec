import { Refusal } from '../../native-bridge/evidence/refusal';
import { messageOf } from '../../native-bridge/evidence/values';
import { calls, type CallName, type Handlers, type Reply } from './contract';
import { parseInput } from './parse';

const isCallName = (name: unknown): name is CallName => typeof name === 'string' && Object.hasOwn(calls, name);

/** The one door into the engine: whatever a front end sends is checked here, and so is the answer. */
export async function dispatch(handlers: Handlers, name: unknown, input: unknown): Promise<Reply> {
  if (!isCallName(name)) return { ok: false, message: `There is no call named ${String(name)}.` };
  try {
    const handler = handlers[name] as (input: unknown) => unknown;
    return { ok: true, value: calls[name].output.parse(await handler(parseInput(calls[name].input, input))) };
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(`ipcscope: ${name} failed:`, error);
    const message = messageOf(error);
    return { ok: false, message: error instanceof Refusal ? message : `Internal error; please report it. ${message}` };
  }
}
