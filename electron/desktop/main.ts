import { app, dialog } from 'electron';
import { DEFAULT_WORKSTATION } from '../../native-bridge/emulator/workstations';
import { messageOf } from '../../native-bridge/evidence/values';
import { endWithin, startEngine, type Engine } from '../engine/engine';
import { connectWindow } from './bridge';
import { notify } from './notify';
import { declareProtocol, serveProtocol } from './protocol';
import { createWindow } from './window';

// The GPUs are what is being watched: drawing on one would show up in its figures, and freeze with its driver.
app.disableHardwareAcceleration();
declareProtocol();

const demo = app.commandLine.hasSwitch('demo')
  ? app.commandLine.getSwitchValue('demo') || DEFAULT_WORKSTATION
  : undefined;

const opening = app.whenReady().then(() => {
  serveProtocol();
  return createWindow();
});

// The first sample is taken while Chromium starts.
const starting: Promise<Engine> = startEngine({
  env: process.env,
  demo,
  onRaised: async (finding, { emulated }) => notify(finding, emulated, await starting, await opening),
}).catch((error: unknown) => {
  console.error(`ipcscope: ${messageOf(error)}`);
  dialog.showErrorBox('ipcscope could not start', messageOf(error));
  process.exit(2);
});

void opening.then((window) => connectWindow(window, starting));

app.on('window-all-closed', () => app.quit());
app.once('will-quit', (event) => {
  event.preventDefault();
  endWithin(5000);
  void starting.then((engine) => engine.close()).finally(() => app.exit());
});
