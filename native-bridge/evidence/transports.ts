// What is true of each transport. Apart from the schemas, so that the command line and workers need not load zod.

/** The kinds of handle that a GPU can export, in the order in which they are shown. */
export const HANDLE_TYPES = ['fabric', 'posix-fd', 'legacy-ipc'] as const;
export type HandleType = (typeof HANDLE_TYPES)[number];

export const TRANSPORTS = ['posix-fd', 'fabric', 'legacy-ipc', 'pidfd'] as const;

interface Traits {
  label: string;
  /** The kind of handle that it carries. */
  handleType: HandleType;
  /** An fd is sent over a Unix `socket` or `taken` from its owner's table. Any other handle is copied as `bytes`. */
  travels: 'socket' | 'taken' | 'bytes';
  /** False if a memfd can stand in for its handle, so that it can be tested on host memory. */
  needsGpu: boolean;
  /** Where several work, a framework uses the one with the lowest number. */
  preference: number;
}

export const TRANSPORT_TRAITS: Record<(typeof TRANSPORTS)[number], Traits> = {
  fabric: { label: 'FABRIC', handleType: 'fabric', travels: 'bytes', needsGpu: true, preference: 0 },
  'posix-fd': { label: 'POSIX fd', handleType: 'posix-fd', travels: 'socket', needsGpu: false, preference: 1 },
  'legacy-ipc': { label: 'Legacy IPC', handleType: 'legacy-ipc', travels: 'bytes', needsGpu: true, preference: 2 },
  pidfd: { label: 'pidfd', handleType: 'posix-fd', travels: 'taken', needsGpu: false, preference: 3 },
};
