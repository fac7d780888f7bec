import { contextBridge, ipcRenderer, webUtils, type IpcRendererEvent } from 'electron';
import type { Connection, EngineEvent } from '../api/contract';
import { CALL_CHANNEL, EVENT_CHANNEL } from '../api/constants';

const connection: Connection = {
  call: (name, input) => ipcRenderer.invoke(CALL_CHANNEL, name, input),
  listen(listener) {
    const forward = (_: IpcRendererEvent, event: EngineEvent) => listener(event);
    ipcRenderer.on(EVENT_CHANNEL, forward);
    return () => void ipcRenderer.off(EVENT_CHANNEL, forward);
  },
  // Before Electron 29 there is no webUtils, and a File has its path.
  pathOf: (file) => (webUtils ? webUtils.getPathForFile(file) : (file as File & { path: string }).path),
};

contextBridge.exposeInMainWorld('ipcscope', connection);
