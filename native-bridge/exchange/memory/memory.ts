import type { Transport } from '../../evidence/exchange';

/** The most that is copied at once. */
export const CHUNK_BYTES = 4 * 2 ** 20;

export interface Bytes {
  read(offset: number, into: Buffer): void;
  write(offset: number, from: Buffer): void;
}

/** Memory that this rank owns. */
export interface Allocation extends Bytes {
  /** The fd stays open until `free`. Legacy IPC memory has none. */
  exportFd?(): number;
  /** A FABRIC or legacy IPC handle. */
  exportHandle?(): Buffer;
  free(): void;
}

export interface Mapping extends Bytes {
  /** How fast it can be read, in bytes per second. */
  measure?(): number;
  unmap(): void;
}

/** A peer's memory. */
export interface Import {
  map(): Mapping;
  release(): void;
}

/** One kind of memory, as one rank uses it. */
export interface MemoryBackend {
  granularity: number;
  freeBytes?(): number;
  allocate(size: number, transport: Transport): Allocation;
  /** Takes the fd over, even when it throws. */
  importFd(fd: number, size: number): Import;
  importHandle?(handle: Buffer, size: number, transport: Transport): Import;
  /** Undefined for the rank's own GPU, and where the driver will not say. */
  canAccess?(gpuUuid: string): boolean | undefined;
}
