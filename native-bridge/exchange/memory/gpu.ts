import { type HandleType, TRANSPORT_TRAITS } from '../../evidence/transports';
import { attempt, orUndefined } from '../../evidence/values';
import { loadCuda, type Cuda, type VmmHandleType } from '../../ffi/cuda';
import { DriverError } from '../../ffi/driver-library';
import { close } from '../../ffi/libc';
import {
  CHUNK_BYTES,
  type Allocator,
  type Bytes,
  type Import,
  type Mapping,
  type MemoryBackend,
  type Token,
} from './memory';

const MEASURE_SECONDS = 0.002;

/** Runs `work`, and `undo` if it throws. An error from `undo` is dropped, since it would hide the first. */
function undoOnError<T>(undo: () => void, work: () => T): T {
  try {
    return work();
  } catch (error) {
    attempt(undo); // If it fails, the driver frees the memory when the process ends.
    throw error;
  }
}

const bytesOf = (token: Token) => Buffer.from(String(token), 'hex');

function devicesByUuid(cuda: Cuda): Map<string, number> {
  const devices = Array.from({ length: cuda.deviceCount() }, (_, ordinal) => cuda.device(ordinal));
  return new Map(devices.map((device) => [cuda.deviceUuid(device), device]));
}

/** Creates this process's one context, on the GPU with that UUID. */
export function openGpuMemory(uuid: string): MemoryBackend {
  const cuda = loadCuda();
  cuda.init();
  const devices = devicesByUuid(cuda);
  const device = devices.get(uuid);
  if (device === undefined) throw new DriverError('cuDeviceGet', 'CUDA_ERROR_INVALID_DEVICE', `${uuid} is not visible`);
  cuda.setCurrentContext(cuda.retainPrimaryContext(device));

  // It lasts as long as the context.
  const staging = cuda.memAlloc(CHUNK_BYTES);

  const mapHandle = (handle: bigint, size: number) => {
    const pointer = cuda.addressReserve(size);
    const freeAddress = () => cuda.addressFree(pointer, size);
    const unmap = () => (cuda.unmap(pointer, size), freeAddress());
    undoOnError(freeAddress, () => cuda.map(pointer, size, handle));
    undoOnError(unmap, () => cuda.setAccess(pointer, size, device));
    return { pointer, unmap };
  };

  const ownBytes = (pointer: bigint): Bytes => ({
    read: (offset, into) => cuda.copyFromDevice(into, pointer + BigInt(offset)),
    write(offset, from) {
      cuda.copyToDevice(pointer + BigInt(offset), from);
      cuda.synchronize();
    },
  });

  /** A copy straight to the host could bypass the link, so a peer's bytes go through this GPU's staging buffer. */
  const peerBytes = (pointer: bigint, size: number, unmap: () => void): Mapping => ({
    unmap,
    read(offset, into) {
      cuda.copyOnDevice(staging, pointer + BigInt(offset), into.length);
      cuda.copyFromDevice(into, staging);
    },
    write(offset, from) {
      cuda.copyToDevice(staging, from);
      cuda.copyOnDevice(pointer + BigInt(offset), staging, from.length);
      cuda.synchronize();
    },
    measure() {
      const bytes = Math.min(size, CHUNK_BYTES);
      for (let copies = 1; ; copies *= 4) {
        const start = process.uptime();
        for (let copy = 0; copy < copies; copy++) cuda.copyOnDevice(staging, pointer, bytes);
        cuda.synchronize();
        const seconds = process.uptime() - start;
        if (seconds * 4 >= MEASURE_SECONDS) return (copies * bytes) / seconds;
      }
    },
  });

  const vmmImport = (handle: bigint, size: number): Import => ({
    map() {
      const { pointer, unmap } = mapHandle(handle, size);
      return peerBytes(pointer, size, unmap);
    },
    release: () => cuda.release(handle),
  });

  const vmmAllocation = (size: number, type: VmmHandleType) => {
    const handle = cuda.memCreate(device, size, type);
    const release = () => cuda.release(handle);
    const { pointer, unmap } = undoOnError(release, () => mapHandle(handle, size));
    return { handle, bytes: ownBytes(pointer), free: () => (unmap(), release()) };
  };

  const allocators: Record<HandleType, Allocator> = {
    'posix-fd': {
      allocate(size) {
        const { handle, bytes, free } = vmmAllocation(size, 'posix-fd');
        let fd: number | undefined;
        return {
          ...bytes,
          export: () => (fd ??= cuda.exportFd(handle)),
          free() {
            if (fd !== undefined) close(fd);
            free();
          },
        };
      },
      import(fd, size) {
        try {
          return vmmImport(cuda.importFd(Number(fd)), size);
        } finally {
          close(Number(fd));
        }
      },
    },
    fabric: {
      allocate(size) {
        const { handle, bytes, free } = vmmAllocation(size, 'fabric');
        return { ...bytes, export: () => cuda.exportFabric(handle).toString('hex'), free };
      },
      import: (token, size) => vmmImport(cuda.importFabric(bytesOf(token)), size),
    },
    'legacy-ipc': {
      allocate(size) {
        const pointer = cuda.memAlloc(size);
        const free = () => cuda.memFree(pointer);
        return { ...ownBytes(pointer), export: () => cuda.ipcGet(pointer).toString('hex'), free };
      },
      import(token, size) {
        // Opening a legacy handle maps it, and closing it unmaps it.
        const pointer = cuda.ipcOpen(bytesOf(token));
        return { map: () => peerBytes(pointer, size, () => {}), release: () => cuda.ipcClose(pointer) };
      },
    },
  };

  const exportsFds = cuda.attribute(device, 'vmm') && cuda.attribute(device, 'posix-fd');
  return {
    // A driver that exports no fds still has legacy IPC, whose allocations are best kept to whole 2 MiB blocks too.
    granularity: exportsFds ? cuda.granularity(device, 'posix-fd') : 2 * 2 ** 20,
    freeBytes: () => cuda.memGetInfo().freeBytes,

    allocatorFor: (transport) => allocators[TRANSPORT_TRAITS[transport].handleType],
    canAccess(peerUuid) {
      const peer = devices.get(peerUuid);
      return peer === undefined || peer === device ? undefined : orUndefined(() => cuda.canAccessPeer(device, peer));
    },
  };
}
