import { join } from 'node:path';
import { BrowserWindow, Menu, nativeTheme } from 'electron';
import { packageRoot } from '../../native-bridge/workers/paths';
import { APP_URL } from './protocol';

/** The copy buttons need this one. Everything else that a page can ask for is refused. */
const PERMISSION = 'clipboard-sanitized-write';

export function createWindow(): BrowserWindow {
  Menu.setApplicationMenu(
    Menu.buildFromTemplate([
      { role: 'fileMenu' },
      { role: 'editMenu' },
      {
        label: 'View',
        submenu: [{ role: 'zoomIn' }, { role: 'zoomOut' }, { role: 'resetZoom' }, { role: 'togglefullscreen' }],
      },
    ]),
  );
  const window = new BrowserWindow({
    title: 'ipcscope',
    icon: join(packageRoot, 'assets', 'icon.png'),
    width: 1360,
    height: 880,
    minWidth: 1000,
    minHeight: 700,
    autoHideMenuBar: true,
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#111318' : '#f7f8fa',
    webPreferences: {
      preload: join(packageRoot, 'dist', 'preload.cjs'),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      spellcheck: false,
    },
  });

  const { webContents } = window;
  webContents.on('will-navigate', (event) => event.preventDefault());
  webContents.on('will-attach-webview', (event) => event.preventDefault());
  webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
  webContents.session.setPermissionRequestHandler((_, permission, answer) => answer(permission === PERMISSION));
  webContents.session.setPermissionCheckHandler((_, permission) => permission === PERMISSION);
  // The spell checker would fetch a dictionary, and ipcscope opens no connection.
  webContents.session.setSpellCheckerLanguages([]);
  void window.loadURL(APP_URL);
  return window;
}
