// How each transport turns an allocation into something that travels, and that back into an import.
import type { Transport } from '../../evidence/exchange';
import { close } from '../../ffi/libc';
import { pidfdGetfd, pidfdOpen } from '../../ffi/process';
import type { Allocation, Import, MemoryBackend } from '../memory/memory';

export interface Carrier {
  /** The importing call, as the message of its failure begins. */
  importCall(owner: number): string;
  /** An fd, or a handle in hex. */
  export(allocation: Allocation): number | string;
  /** `token` is an fd that came over the socket, or the text that the owner published. */
  import(memory: MemoryBackend, token: number | string, size: number, ownerPid: number): Import;
}

function lacking(what: string): never {
  throw new Error(`this memory has no ${what}`);
}

const shareable = (type: string) => (owner: number) => `cuMemImportFromShareableHandle(rank=${owner}, ${type})`;

const exportFd = (allocation: Allocation) => allocation.exportFd?.() ?? lacking('fd');

const byHandle = (transport: Transport, importCall: Carrier['importCall']): Carrier => ({
  importCall,
  export: (allocation) => allocation.exportHandle?.().toString('hex') ?? lacking(`${transport} handle`),
  import: (memory, token, size) =>
    memory.importHandle?.(Buffer.from(String(token), 'hex'), size, transport) ?? lacking(`${transport} handle`),
});

export const CARRIERS: Record<Transport, Carrier> = {
  'posix-fd': {
    importCall: shareable('POSIX_FD'),
    export: exportFd,
    import: (memory, fd, size) => memory.importFd(Number(fd), size),
  },
  fabric: byHandle('fabric', shareable('FABRIC')),
  'legacy-ipc': byHandle('legacy-ipc', (owner) => `cuIpcOpenMemHandle(rank=${owner})`),
  // As PyTorch shares expandable segments: the importer reaches into its sibling's fd table.
  pidfd: {
    importCall: shareable('POSIX_FD'),
    export: exportFd,
    import(memory, fd, size, ownerPid) {
      const pidfd = pidfdOpen(ownerPid);
      try {
        return memory.importFd(pidfdGetfd(pidfd, Number(fd)), size);
      } finally {
        close(pidfd);
      }
    },
  },
};
