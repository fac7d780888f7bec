import type { CallName, Connection, Input, Output } from '../../electron/api/contract';
import { createStore } from '../state/store';
import { connectOverHttp, type LinkState } from './browser';

declare global {
  interface Window {
    ipcscope?: Connection;
  }
}

export const link = createStore<LinkState>('open');

export const inDesktop = window.ipcscope !== undefined;

export const connection: Connection = window.ipcscope ?? connectOverHttp(link.set);

/** Throws the engine's own message, which is written for the operator. */
export async function call<Name extends CallName>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  const reply = await connection.call(name, input);
  if (!reply.ok) throw new Error(reply.message);
  return reply.value as Output<Name>;
}
