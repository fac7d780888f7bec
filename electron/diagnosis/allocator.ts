// What a job's variables say of PyTorch's allocator, and of the all-reduce that must share its memory.
type Variables = Record<string, string | undefined>;

export const ALLOCATOR_VARIABLES = ['PYTORCH_CUDA_ALLOC_CONF', 'PYTORCH_ALLOC_CONF'];

/** Each NAME=VALUE that turns expandable segments on. */
export const expandableSettings = (environment: Variables = {}): string[] =>
  ALLOCATOR_VARIABLES.map((name) => `${name}=${environment[name] ?? ''}`).filter((setting) =>
    /\bexpandable_segments\s*:\s*True\b/.test(setting),
  );

/** The NAME=VALUE that selects sglang's custom all-reduce v1, which supports only legacy IPC. */
export const firstAllReduceSetting = ({ SGLANG_OPT_USE_CUSTOM_ALL_REDUCE_V2: value = '' }: Variables) =>
  /^(0|false)$/i.test(value) ? `SGLANG_OPT_USE_CUSTOM_ALL_REDUCE_V2=${value}` : undefined;
