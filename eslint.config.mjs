import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import ts from 'typescript-eslint';

const koffi = { regex: '^koffi', message: 'Only native-bridge/ffi binds native code.' };
const electronPackage = { regex: '^electron($|/)', message: 'Only electron/desktop knows of Electron.' };
const rendererFolder = { regex: '/renderer/', message: 'Imports point one way: renderer → electron → native-bridge.' };
const electronFolder = { regex: '/electron/', message: 'native-bridge judges nothing and imports nothing above it.' };
const nodeBuiltins = { regex: '^node:', message: 'This code also runs in the browser.' };
const machine = {
  regex: '/native-bridge/(?!evidence/)',
  allowTypeImports: true,
  message: 'Only the evidence schemas may be imported here: this code must not touch the machine.',
};
const engine = {
  regex: '/electron/(?!api/|present/)|/native-bridge/',
  allowTypeImports: true,
  message: 'The renderer imports only types, electron/api and electron/present.',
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
  forbid(['native-bridge/**'], koffi, electronPackage, electronFolder, rendererFolder),
  forbid(['native-bridge/ffi/**'], electronPackage, electronFolder, rendererFolder),
  forbid(['native-bridge/evidence/**'], koffi, electronPackage, electronFolder, rendererFolder, nodeBuiltins),
  forbid(['electron/**'], koffi, electronPackage, rendererFolder),
  forbid(['electron/{api,present,diagnosis}/**'], koffi, electronPackage, rendererFolder, nodeBuiltins, machine),
  forbid(['electron/desktop/**'], koffi, rendererFolder, rawIpc),
  forbid(['electron/desktop/{bridge,preload}.ts'], koffi, rendererFolder),
  forbid(['renderer/**'], koffi, electronPackage, nodeBuiltins, engine),
);
