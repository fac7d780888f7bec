const NO_FD = 'expected one fd, got header=1, ancillary=0';

/** Each fault's cause, and what a rank says when it is on rank 1 and there are two handles. */
export const FAULTS = {
  'fd-limit': { cause: 'fd-limit', message: NO_FD },
  'small-control-buffer': { cause: 'control-truncated', message: NO_FD },
  'omit-fd': { cause: 'sender-omits-fd', message: NO_FD },
  'batch-fds': { cause: 'sender-batches-fds', message: 'expected one fd, got header=3, ancillary=2' },
  'byte-order': { cause: 'header-layout-skew', message: 'expected one fd, got header=72057594037927936, ancillary=1' },
  'short-header': { cause: 'header-layout-skew', message: 'received truncated fd header: 16 < 24' },
  'long-header': { cause: 'header-layout-skew' },
  'duplicate-fd': { cause: 'duplicate-fd', message: 'duplicate fd for (1, 0)' },
  'skip-handle': { cause: 'missing-fds', message: 'POSIX fd exchange mismatch: missing=[(1, 1)], extra=[]' },
  stall: { cause: 'peer-stalled', message: 'timed out waiting for POSIX fd exchange' },
  crash: { cause: 'peer-died', message: 'rank 1 was killed by SIGKILL' },
  'foreign-fd': { cause: 'import-failed', message: /^cuMemImportFromShareableHandle\(rank=1, POSIX_FD\): \S/ },
  corrupt: {
    cause: 'data-mismatch',
    message: /^handle 0 of rank 1 holds 0x.. at offset 1234, where 0x.. was written$/,
  },
};
