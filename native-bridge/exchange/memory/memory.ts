import type { Transport } from '../../evidence/exchange';

/** The most that is copied at once. */
export const CHUNK_BYTES = 4 * 2 ** 20;

export interface Bytes {
  read(offset: number, into: Buffer): void;
  write(offset: number, from: Buffer): void;
}

/** An exported handle: an fd, or bytes in hex. */
export type Token = number | string;

/** Memory that this rank owns. */
export interface Allocation extends Bytes {
  /** An fd stays open until `free`. */
  export(): Token;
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

/** The memory that is shared through one type of handle. */
export interface Allocator {
  allocate(size: number): Allocation;
  /** Takes an fd over, even when it throws. */
  import(token: Token, size: number): Import;
}

/** One kind of memory, as one rank uses it. */
export interface MemoryBackend {
  granularity: number;
  freeBytes?(): number;
  /** Throws if this memory cannot be shared over that transport. */
  allocatorFor(transport: Transport): Allocator;
  /** Undefined for the rank's own GPU, and where the driver will not say. */
  canAccess?(gpuUuid: string): boolean | undefined;
}
