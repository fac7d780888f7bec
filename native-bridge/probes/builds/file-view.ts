import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { tolerate } from '../../evidence/values';

const MOST_LINKS = 40;
const LARGEST_FILE = 16 * 2 ** 20;

/**
 * The files as one process sees them. Links are followed by hand: the kernel would resolve an absolute link under
 * /proc/PID/root against our root instead of the container's. What is absent is undefined; what is forbidden throws.
 */
export class FileView {
  constructor(private readonly root = '/') {}

  realPath(path: string): string | undefined {
    const pending = path.split('/');
    let real = '/';
    for (let links = 0, part; (part = pending.shift()) !== undefined;) {
      const next = part === '..' ? dirname(real) : join(real, part);
      if (next === real) continue;
      const stats = this.lstat(next);
      if (!stats) return undefined;
      if (!stats.isSymbolicLink()) {
        real = next;
        continue;
      }
      if (++links > MOST_LINKS) return undefined;
      const target = readlinkSync(join(this.root, next));
      if (target.startsWith('/')) real = '/';
      pending.unshift(...target.split('/'));
    }
    return real;
  }

  stat(path: string): Stats | undefined {
    const real = this.realPath(path);
    return real === undefined ? undefined : this.lstat(real);
  }

  isFile(path: string): boolean {
    return this.stat(path)?.isFile() ?? false;
  }

  isFolder(path: string): boolean {
    return this.stat(path)?.isDirectory() ?? false;
  }

  /** Sorted, as Python takes .pth files. */
  list(folder: string): string[] {
    const real = this.realPath(folder);
    return real && this.lstat(real)?.isDirectory() ? readdirSync(join(this.root, real)).sort() : [];
  }

  /** Only a regular file: opening a pipe would wait for ever. */
  bytes(path: string): Buffer | undefined {
    const real = this.realPath(path);
    const stats = real === undefined ? undefined : this.lstat(real);
    if (!real || !stats?.isFile()) return undefined;
    if (stats.size > LARGEST_FILE) throw new Error(`${path} is too large to be Python source or metadata`);
    return readFileSync(join(this.root, real));
  }

  /** With no BOM, and every line ending as \n. */
  text(path: string): string | undefined {
    const bytes = this.bytes(path);
    return bytes && new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  }

  private lstat(real: string): Stats | undefined {
    return tolerate(['ENOTDIR', 'ENAMETOOLONG'], () => lstatSync(join(this.root, real), { throwIfNoEntry: false }));
  }
}
