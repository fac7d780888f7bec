import { readSync, writeSync } from 'node:fs';
import { close } from '../../ffi/libc';
import { copyFrom, copyTo, createMemfd, isSealedMemfd, mapShared, pageSize, unmap } from '../../ffi/memfd';
import { describeFd } from '../fd-table';
import type { Import, Mapping, MemoryBackend } from './memory';

export class NotExportedMemory extends Error {
  constructor(fd: number) {
    super(`the fd is ${describeFd(fd)}, not exported memory (host memory stands in for the driver here)`);
  }
}

/** A class, since a large exchange makes hundreds of thousands of them. */
class HostImport implements Import, Mapping {
  private address = 0;

  constructor(
    private readonly fd: number,
    private readonly size: number,
  ) {}

  map() {
    this.address = mapShared(this.fd, this.size);
    return this;
  }

  read(offset: number, into: Buffer) {
    copyFrom(into, this.address + offset, into.length);
  }

  write(offset: number, from: Buffer) {
    copyTo(this.address + offset, from, from.length);
  }

  unmap() {
    unmap(this.address, this.size);
  }

  release() {
    close(this.fd);
  }
}

/** memfd in place of a GPU. Like an exported GPU allocation, each one takes one slot in its owner's fd table. */
export const hostMemory: MemoryBackend = {
  granularity: pageSize,

  allocate(size) {
    const fd = createMemfd(size);
    return {
      read: (offset, into) => void readSync(fd, into, 0, into.length, offset),
      write: (offset, from) => void writeSync(fd, from, 0, from.length, offset),
      exportFd: () => fd,
      free: () => close(fd),
    };
  },

  importFd(fd, size) {
    if (isSealedMemfd(fd)) return new HostImport(fd, size);
    const error = new NotExportedMemory(fd);
    close(fd);
    throw error;
  },
};
