// Apart from the schemas, so that the command line can list them without loading zod.

export const FAULT_NAMES = [
  'fd-limit',
  'small-control-buffer',
  'omit-fd',
  'batch-fds',
  'byte-order',
  'short-header',
  'long-header',
  'duplicate-fd',
  'skip-handle',
  'stall',
  'crash',
  'foreign-fd',
  'corrupt',
] as const;
