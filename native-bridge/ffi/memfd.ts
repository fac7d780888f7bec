import { checked, fcntl, libc, prepared } from './libc';
import { C } from './libc-abi';

const memfdCreate = checked<[string, number]>('int memfd_create(const char *, uint)');
const ftruncate = checked<[number, number]>('int ftruncate(int, long)');
const mmap = checked<[0, number, number, number, number, 0]>('intptr_t mmap(intptr_t, size_t, int, int, int, long)');

export const pageSize = libc.func('int getpagesize()')() as number;

export const unmap = checked<[address: number, size: number]>('int munmap(intptr_t, size_t)');

// Mapped memory is reached by copying: a JavaScript view of it would abort the process under Electron.
export const copyFrom: (to: Buffer, from: number, size: number) => void = libc.func(
  'void memcpy(void *, intptr_t, size_t)',
);
export const copyTo: (to: number, from: Buffer, size: number) => void = libc.func(
  'void memcpy(intptr_t, void *, size_t)',
);

/** Shared memory, sealed so that no holder can shrink it under another's mapping. */
export const createMemfd = (size: number): number =>
  prepared(memfdCreate('ipcscope', C.MFD_CLOEXEC | C.MFD_ALLOW_SEALING), (fd) => {
    ftruncate(fd, size);
    fcntl(fd, C.F_ADD_SEALS, C.F_SEAL_SHRINK);
  });

export function isSealedMemfd(fd: number): boolean {
  try {
    return (fcntl(fd, C.F_GET_SEALS, 0) & C.F_SEAL_SHRINK) !== 0;
  } catch {
    return false; // Only shared memory has seals.
  }
}

export const mapShared = (fd: number, size: number): number =>
  mmap(0, size, C.PROT_READ | C.PROT_WRITE, C.MAP_SHARED | C.MAP_POPULATE, fd, 0);
