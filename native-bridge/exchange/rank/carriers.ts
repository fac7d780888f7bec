import type { Transport } from '../../evidence/exchange';
import { close } from '../../ffi/libc';
import { pidfdGetfd, pidfdOpen } from '../../ffi/process';
import type { Allocator, Import, Token } from '../memory/memory';

/** How a rank imports a peer's handle over one transport. */
interface Carrier {
  /** The importing call, as the message of its failure begins. */
  importCall(owner: number): string;
  /** `token` is an fd that came over the socket, or the text that the owner published. */
  import(allocator: Allocator, token: Token, size: number, ownerPid: number): Import;
}

const shareable = (type: string) => (owner: number) => `cuMemImportFromShareableHandle(rank=${owner}, ${type})`;
const directly: Carrier['import'] = (allocator, token, size) => allocator.import(token, size);

export const CARRIERS: Record<Transport, Carrier> = {
  'posix-fd': { importCall: shareable('POSIX_FD'), import: directly },
  fabric: { importCall: shareable('FABRIC'), import: directly },
  'legacy-ipc': { importCall: (owner) => `cuIpcOpenMemHandle(rank=${owner})`, import: directly },
  // As PyTorch shares expandable segments: the importer copies the fd out of the owner's fd table.
  pidfd: {
    importCall: shareable('POSIX_FD'),
    import(allocator, fd, size, ownerPid) {
      const pidfd = pidfdOpen(ownerPid);
      try {
        return allocator.import(pidfdGetfd(pidfd, Number(fd)), size);
      } finally {
        close(pidfd);
      }
    },
  },
};
