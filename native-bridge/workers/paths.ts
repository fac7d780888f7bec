import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

function findRoot(folder: string): string {
  if (existsSync(join(folder, 'package.json'))) return folder;
  if (dirname(folder) === folder) throw new Error(`ipcscope cannot find its package.json above ${__dirname}`);
  return findRoot(dirname(folder));
}

/** The installed package, whether this code runs from source, from dist/ or from the packaged app. */
export const packageRoot = findRoot(__dirname);

/** A built file, by a path that other programs (the loader, a shell) can open too: never one inside the asar. */
export const distPath = (...parts: string[]): string =>
  join(packageRoot.replace(/\.asar$/, '.asar.unpacked'), 'dist', ...parts);
