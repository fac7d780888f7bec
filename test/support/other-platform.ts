import { join } from 'node:path';
import { scratchFolder } from './cli';
import { writeTree } from './file-tree';

/** Node's command, claiming to be on `platform` once `first` has run. Loading native code after that is fatal. */
export function nodeOn(platform, first = '') {
  const preload = `${first}
    Object.defineProperty(process, 'platform', { value: '${platform}' });
    process.dlopen = (_, file) => {
      console.error(new Error('loaded ' + file));
      process.exit(99);
    };`;
  return [process.execPath, '--require', join(writeTree(scratchFolder(), { 'preload.cjs': preload }), 'preload.cjs')];
}
