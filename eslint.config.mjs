import js from '@eslint/js';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import hooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import ts from 'typescript-eslint';

/** The rooms of electron/, top first. A room imports only from the rows below its own. */
const ROOMS = [
  ['cli', 'desktop'],
  ['web'],
  ['engine'],
  ['report'],
  ['monitor', 'history'],
  ['diagnosis'],
  ['present'],
  ['api'],
];

const zones = [
  ...ROOMS.flatMap((row, at) =>
    row.map((room) => ({
      target: `electron/${room}`,
      from: 'electron',
      except: [room, ...ROOMS.slice(at + 1).flat()],
      message: `A room imports only those below it: ${ROOMS.map((rooms) => rooms.join(', ')).join(' > ')}.`,
    })),
  ),
  { target: 'native-bridge', from: ['electron', 'renderer'], message: 'native-bridge imports nothing above it.' },
  { target: 'electron', from: 'renderer', message: 'Imports point one way: renderer → electron → native-bridge.' },
];

const koffi = { regex: '^koffi', message: 'Only native-bridge/ffi binds native code.' };
const electronPackage = { regex: '^electron($|/)', message: 'Only electron/desktop knows of Electron.' };
const nodeBuiltins = { regex: '^node:', message: 'This code also runs in the browser.' };
const machine = {
  regex: '/native-bridge/(?!evidence/)',
  allowTypeImports: true,
  message: 'Only the evidence schemas may be imported here: this code must not touch the machine.',
};
const engine = {
  regex: '/electron/(?!api/|present/)|/native-bridge/(?!evidence/)',
  allowTypeImports: true,
  message: 'The renderer imports only types, the evidence schemas, electron/api and electron/present.',
};
const rawIpc = {
  regex: '^electron$',
  importNames: ['ipcMain', 'ipcRenderer'],
  message: 'Declare the call in electron/api instead.',
};

const forbid = (files, ...patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

export default ts.config(
  { ignores: ['dist', 'out', '.cache', 'test-results'] },
  js.configs.recommended,
  ts.configs.strict,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/no-import-type-side-effects': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  { files: ['renderer/**'], ...hooks.configs.flat.recommended },
  {
    files: ['{electron,native-bridge}/**'],
    plugins: { 'import-x': importX },
    settings: { 'import-x/resolver-next': [createNodeResolver({ extensions: ['.ts', '.tsx'] })] },
    rules: { 'import-x/no-restricted-paths': ['error', { basePath: import.meta.dirname, zones }] },
  },
  forbid(['native-bridge/**'], koffi, electronPackage),
  forbid(['native-bridge/ffi/**'], electronPackage),
  forbid(['native-bridge/evidence/**'], koffi, electronPackage, nodeBuiltins),
  forbid(['electron/**'], koffi, electronPackage),
  forbid(['electron/{api,present,diagnosis}/**'], koffi, electronPackage, nodeBuiltins, machine),
  forbid(['electron/desktop/**'], koffi, rawIpc),
  forbid(['electron/desktop/{bridge,preload}.ts'], koffi),
  forbid(['renderer/**'], koffi, electronPackage, nodeBuiltins, engine),
);
