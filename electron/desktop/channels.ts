/** The only two IPC channels. What they carry is declared in electron/api/contract.ts. */
export const CALL_CHANNEL = 'ipcscope:call';
export const EVENT_CHANNEL = 'ipcscope:event';
