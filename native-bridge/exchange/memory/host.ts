import { readSync, writeSync } from 'node:fs';
import { TRANSPORT_TRAITS } from '../../evidence/transports';
import { close } from '../../ffi/libc';
import { copyFrom, copyTo, createMemfd, isSealedMemfd, mapShared, pageSize, unmap } from '../../ffi/memfd';
import { describeFd } from '../fd-table';
import type { Allocator, Import, Mapping, MemoryBackend } from './memory';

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
const memfds: Allocator = {
  allocate(size) {
    const fd = createMemfd(size);
    return {
      read: (offset, into) => void readSync(fd, into, 0, into.length, offset),
      write: (offset, from) => void writeSync(fd, from, 0, from.length, offset),
      export: () => fd,
      free: () => close(fd),
    };
  },

  import(token, size) {
    const fd = Number(token);
    if (isSealedMemfd(fd)) return new HostImport(fd, size);
    const error = new NotExportedMemory(fd);
    close(fd);
    throw error;
  },
};

export const hostMemory: MemoryBackend = {
  granularity: pageSize,
  allocatorFor(transport) {
    if (TRANSPORT_TRAITS[transport].needsGpu) throw new Error(`host memory cannot be shared over ${transport}`);
    return memfds;
  },
};
